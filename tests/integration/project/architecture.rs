//! The boundaries between modules that docs/architecture.md states.

use std::path::{Path, PathBuf};

use regex::Regex;

/// A source file of the library, without its comment lines and its unit tests.
struct Source {
    /// Relative to `src/`.
    path: PathBuf,
    module: String,
    code: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path());
    let read = |file: PathBuf| {
        let path = file.strip_prefix(&root).unwrap().to_owned();
        let stem = path.with_extension("");
        let module = stem.iter().next().unwrap().to_str().unwrap().to_owned();
        if matches!(module.as_str(), "lib" | "main" | "fuzz")
            || stem.iter().any(|part| part == "tests")
        {
            return None;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines();
        let code = lines
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect::<Vec<_>>()
            .join("\n");
        Some(Source { path, module, code })
    };
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        .filter_map(read)
        .collect()
}

/// The module's position in the page's table.
fn rank(module: &str) -> usize {
    let page = include_str!("../../../docs/architecture.md");
    let table = page
        .split("## ")
        .find(|section| section.starts_with("Modules"))
        .unwrap();
    let cells = table.lines().filter_map(|row| row.split('|').nth(1));
    let mut modules = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    modules
        .position(|known| known == module)
        .unwrap_or_else(|| panic!("{module} is not listed"))
}

/// Asserts that no source that `is_bound` picks has a match of `pattern`. Some other source must
/// have one, or the pattern may have stopped matching anything.
#[track_caller]
fn assert_absent(pattern: &str, is_bound: impl Fn(&Source) -> bool) {
    let pattern = Regex::new(pattern).unwrap();
    let (bound, free): (Vec<_>, Vec<_>) = sources().into_iter().partition(is_bound);
    assert!(!bound.is_empty(), "no file is checked");
    assert!(
        free.iter().any(|source| pattern.is_match(&source.code)),
        "{pattern} matches nothing anywhere"
    );
    let describe = |source: &Source| {
        Some(format!(
            "{}: {}",
            source.path.display(),
            pattern.find(&source.code)?.as_str()
        ))
    };
    let found: Vec<String> = bound.iter().filter_map(describe).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let import = Regex::new(r"crate::(?:(\w+)|\{([\w, ]+)\})").unwrap();
    let mut imports = 0;
    for source in sources() {
        for found in import.captures_iter(&source.code) {
            for imported in found.get(1).or(found.get(2)).unwrap().as_str().split(", ") {
                assert!(
                    rank(imported) <= rank(&source.module),
                    "{} imports {imported}",
                    source.path.display()
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "the search finds no imports");
}

/// They ask the plan instead: its `Behaviour` for what the applier does, and its `Advice` for what
/// to say.
#[test]
fn general_rules_do_not_know_appliers() {
    let is_general_rule = |Source { path, module, .. }: &Source| {
        let is_specific = ["rules/gitops", "rules/openshift"]
            .iter()
            .any(|folder| path.starts_with(folder));
        // `mod.rs` lists the specific rules too.
        module == "rules" && !is_specific && path != Path::new("rules/mod.rs")
    };
    for pattern in [
        r"\bApplier\b|[.:]applier\b|\bapplier::",
        r"\bhooks\b",
        r"\bPayloadName\b|is_cluster_operator|CLUSTER_OPERATOR|(?i:run.level)",
        r"(?i)(\b|_)(cvo|argo|argocd|flux|helm|kustomize|kustomization|bootstrap)(\b|_)",
        // As a name in the code. Help may tell the reader to run `kubectl`, whatever applied the
        // set.
        r"Kubectl|_kubectl|kubectl[_:(]",
        r"rules::(gitops|openshift)|\bstub::",
    ] {
        assert_absent(pattern, is_general_rule);
    }
}

/// So the editor can check unsaved text, and `fix` can try a change in memory.
#[test]
fn nothing_up_to_the_engine_reads_files_prints_or_exits() {
    let exempt = [
        // Reads a file of a `--schemas` folder only once its kind turns up.
        "validate/schema/external.rs",
    ];
    let is_bound = |source: &Source| {
        rank(&source.module) <= rank("engine")
            && !exempt.iter().any(|path| source.path == Path::new(path))
    };
    for pattern in [
        r"\bfs::|std::fs\b|\bignore::Walk",
        r"\.(exists|try_exists|is_dir|is_file|is_symlink|canonicalize|read_dir|read_link)\(\)",
        r"\b(e?print(ln)?|dbg)!|\bstd(in|out|err)\(",
        r"\bprocess::|\bcurrent_dir\(",
    ] {
        assert_absent(pattern, is_bound);
    }
}
