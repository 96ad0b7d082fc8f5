//! What the graph of the Asia network says without its numbers.

fn main() -> sumout::Result<()> {
    let model = sumout::load("asia")?;
    let structure = model.structure();
    for given in [&[][..], &["xray"], &["xray", "lung"]] {
        match structure.active_trail(&["tub"], &["smoke"], given)? {
            None => println!("tub and smoke are independent given {given:?}"),
            Some(trail) => println!("tub and smoke may be dependent given {given:?}, along {trail:?}"),
        }
    }
    println!("the Markov blanket of lung: {:?}", structure.markov_blanket("lung")?);
    println!("the cliques of the moral graph: {:?}", structure.maximal_cliques()?);
    println!("{} free parameters, where a full joint has 255", model.free_parameters());
    println!("{}", model.to_field()?.structure().to_dot(&["xray"])?);
    Ok(())
}
