//! Tuning, saving and using elimination orders from the command line.
#![cfg(feature = "cli")]

mod common;

use common::sumout;
use std::fs;
use tempfile::tempdir;

#[test]
fn each_saved_form_scores_the_same_and_answers_queries() {
    let folder = tempdir().unwrap();
    let run = |arguments: &str| sumout(folder.path(), arguments);
    run("generate dag --variables 60 --window 30 --states 3 -o m.bif");
    let tuned = run("order m.bif --steps 200000 --format json").json();
    let plain = run("query m.bif -e X59=s0 -t X0 --format json").json();
    for file in ["o.json", "o.txt", "o.td"] {
        assert!(run(&format!("order m.bif --steps 200000 -o {file}")).out.contains("weighted-min-fill"));
        let scored = run(&format!("order m.bif --order {file} --format json")).json();
        assert!(
            (scored["log2_total_table_size"].as_f64().unwrap() - tuned["log2_total_table_size"].as_f64().unwrap())
                .abs()
                < 1e-9,
            "{file}"
        );
        let ordered = run(&format!("query m.bif -e X59=s0 -t X0 --order {file} --format json")).json();
        assert!((ordered["ln_evidence"].as_f64().unwrap() - plain["ln_evidence"].as_f64().unwrap()).abs() < 1e-12);
    }
    run("order m.bif --heuristic mcs -o poor.json");
    let total = |flags: &str| {
        run(&format!("order m.bif --order poor.json {flags} --format json")).json()["log2_total_table_size"]
            .as_f64()
            .unwrap()
    };
    assert!(total("--steps 100000") < total(""));
}

#[test]
fn evidence_leaves_the_order_and_a_faulty_order_is_refused_by_name() {
    let folder = tempdir().unwrap();
    let order = sumout(folder.path(), "order sprinkler -e Cloudy=true --format json").json();
    assert!(order["order"].as_array().unwrap().len() == 3 && order["width"] == 2 && order["optimal"] == true);
    for (text, status, expected) in [
        ("\u{feff}My order\r\n\r\ncloudy\r\nRain\r\nSprinkler\r\nWetGrass", 0, ""),
        ("Cloudy, Rain; Sprinkler,WetGrass", 0, ""),
        ("Cloudy Rain Sprinkler", 1, "misses `WetGrass`"),
        ("Cloudy\nRain\nRain\nWetGrass", 1, "line 3, column 1: the order repeats `Rain`"),
        (r#"["Cloudy", "Rain", "Sprinkler", "Snow"]"#, 1, "`Snow`"),
        (r#"{"version": 99, "order": []}"#, 1, "version 99"),
    ] {
        fs::write(folder.path().join("order.txt"), text).unwrap();
        for command in ["order", "query"] {
            let outcome = sumout(folder.path(), &format!("{command} sprinkler --order order.txt"));
            assert!(
                outcome.status == status && outcome.err.contains(expected),
                "{command} with {text}: {}",
                outcome.err
            );
        }
    }
}

#[test]
fn a_pace_graph_is_ordered_and_decomposed() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("g.gr"), "c a five-cycle and a lone vertex\np tw 6 5\n1 2\n2 3\n3 4\n4 5\n5 1\n")
        .unwrap();
    let order = sumout(folder.path(), "order g.gr --objective width --format json").json();
    assert!(
        order["width"] == 2
            && order["width_lower_bound"] == 2
            && order["log2_total_table_size"].as_f64().unwrap().exp2().round() == 26.0
    );
    let decomposition = sumout(folder.path(), "order g.gr --format td").out;
    assert!(decomposition.starts_with("s td 4 3 6\n") && decomposition.lines().count() == 1 + 4 + 3, "{decomposition}");
    fs::write(folder.path().join("g.gr"), "p tw 2 1\n1 3\n").unwrap();
    assert!(sumout(folder.path(), "order g.gr").err.contains("line 2"));
}
