//! Imports go one way, in the order of the table in `docs/architecture.md`.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.into())),
    }
}

#[test]
fn a_module_imports_only_those_before_it() {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Modules")).take_while(|line| line.starts_with('|'));
    let layers = Vec::from_iter(rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)));
    let mut checked = 0;
    for path in sources(Path::new("src")) {
        let module = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap();
        if module == "lib" || module == "main" || path.ends_with("tests.rs") {
            continue;
        }
        let place = layers.iter().position(|&layer| module == layer).unwrap_or_else(|| panic!("{path:?} has no layer"));
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().take_while(|&line| line != "mod tests {").filter(|line| !line.trim().starts_with("//"));
        for import in code.flat_map(|line| line.split("crate::").skip(1)) {
            let name = import.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(layers[..=place].contains(&name), "{path:?} imports crate::{import}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}
