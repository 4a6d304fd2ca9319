//! The language server in real Neovim, set up with the snippet of `docs/editor.md`.

use std::path::Path;

use crate::common::{Folder, NONE, Run, programs};

#[test]
#[ignore = "needs nvim"]
fn the_documented_set_up_works() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(checkout.join("docs/editor.md")).unwrap();
    let snippet = page
        .split("```lua")
        .nth(1)
        .and_then(|rest| rest.split("```").next())
        .unwrap();
    let home = Folder::new([("init.lua", snippet)]);
    let folder = Folder::new([
        (
            "99_namespace.yaml",
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n",
        ),
        (
            "110_settings.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {annotations: {a: 𝄞}, name: a, namespace: shop}\n",
        ),
    ]);
    folder.git("init -q");
    let mut nvim = programs::with_kubeorder_on_path("nvim");
    nvim.envs(
        ["CONFIG", "DATA", "STATE", "CACHE"].map(|kind| (format!("XDG_{kind}_HOME"), home.path())),
    );
    nvim.args(["--headless", "-n", "-u"])
        .arg(home.path().join("init.lua"));
    nvim.arg("-l")
        .arg(checkout.join("tests/integration/editor/neovim.lua"))
        .current_dir(folder.path());

    let run = Run::from(nvim.output().expect("nvim is on PATH"));
    assert_eq!(
        (run.status, run.stdout.as_str()),
        (0, "done"),
        "{}",
        run.stderr
    );
    assert!(folder.read("099_namespace.yaml").contains("name: shop"));
    assert_eq!(folder.findings(&[]), NONE);
}
