//! Follows each start page in a copy of its example, and compares what the commands print with the
//! page.

use std::path::Path;

use crate::common::Folder;

fn copy_of(example: &Path) -> Folder {
    let files = ignore::Walk::new(example)
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file());
    Folder::new(files.map(|path| {
        (
            path.strip_prefix(example).unwrap().to_owned(),
            std::fs::read(&path).unwrap(),
        )
    }))
}

#[test]
#[ignore = "needs git and helm"]
fn the_commands_print_what_the_pages_show() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    for name in ["folder", "gitops", "chart", "operator"] {
        let page = std::fs::read_to_string(checkout.join(format!("docs/start-{name}.md"))).unwrap();
        let example = page
            .split_once("in a copy of `")
            .unwrap()
            .1
            .split('`')
            .next()
            .unwrap();
        let folder = copy_of(&checkout.join(example));
        for arguments in ["init", "add --all", "commit --message start"] {
            folder.git(arguments);
        }

        let blocks = page
            .split("```console")
            .skip(1)
            .map(|block| block.split("```").next().unwrap());
        let steps: Vec<&str> = blocks
            .flat_map(|block| block.split("\n$ ").skip(1))
            .collect();
        assert!(steps.len() >= 2, "{name}");
        for step in steps {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            match command.split_once(' ').unwrap() {
                ("git", arguments) => {
                    folder.git(arguments);
                }
                (_, arguments) => assert_eq!(
                    folder.run(&arguments.split(' ').collect::<Vec<_>>()).stdout,
                    shown
                ),
            }
        }
    }
}
