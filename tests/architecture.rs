//! The order of modules that docs/architecture.md states.

use std::path::Path;

use regex::Regex;

#[test]
fn a_module_imports_only_from_those_before_it() {
    let page = include_str!("../docs/architecture.md");
    let table = page.split("## ").find(|section| section.starts_with("Modules")).unwrap();
    let cells = table.lines().filter_map(|row| row.split('|').nth(1));
    let order: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let rank = |module: &str| {
        order.iter().position(|known| *known == module).unwrap_or_else(|| panic!("{module} is not listed"))
    };

    let import = Regex::new(r"crate::(?:(\w+)|\{([\w, ]+)\})").unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path());
    let mut imports = 0;
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        let below = file.strip_prefix(&source).unwrap().with_extension("");
        let module = below.iter().next().unwrap().to_str().unwrap();
        if matches!(module, "lib" | "main" | "fuzz") || below.iter().any(|part| part == "tests") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        for found in import.captures_iter(text.split("#[cfg(test)]\nmod tests {").next().unwrap()) {
            for imported in found.get(1).or(found.get(2)).unwrap().as_str().split(", ") {
                assert!(rank(imported) <= rank(module), "{} imports {imported}", file.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "the search finds no imports");
}
