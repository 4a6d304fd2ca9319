use super::remote::Remote;
use super::*;
use crate::base::source;
use crate::kube::manifest::File;
use crate::owners::Owner;
use crate::owners::flux::FluxSource;
use crate::owners::remote::Address;
use crate::yaml::{self, Node};

fn node(text: &str) -> Node {
    yaml::roots(text).next().unwrap()
}

fn read(text: String) -> File {
    File::read(source::Source::new("a.yaml", text))
}

fn chart_of_argo_source(source: &str) -> Option<ChartReference> {
    let file = read(format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {{source: {source}}}"
    ));
    ChartReference::at_url(Owner::read(&file.objects[0]).unwrap().pointers.first()?)
}

fn shown(chart: Option<ChartReference>) -> String {
    chart.map(|chart| chart.to_string()).unwrap_or_default()
}

fn problem(lock: &str) -> String {
    Lock::parse(lock).err().unwrap()
}

fn flux_source(kind: &str, name: &str, spec: &str) -> String {
    let head = format!("apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\n");
    format!("---\n{head}metadata: {{name: {name}, namespace: flux}}\nspec: {spec}\n")
}

/// The part of a HelmRelease's spec that names a chart within a source.
fn by_spec(chart: &str, kind: &str, name: &str) -> String {
    format!(
        "chart: {{spec: {{chart: {chart}, version: 1.0.0, sourceRef: {{kind: {kind}, name: {name}}}}}}}"
    )
}

/// The part of a HelmRelease's spec that names a source which is a chart.
fn by_reference(reference: &str) -> String {
    format!("chartRef: {{{reference}}}")
}

/// Users have committed locks like this one. Do not edit it: add a text for the next version beside
/// it.
const LOCK_VERSION_1: &str = r#"{
  "version": 1,
  "sources": [
    {
      "type": "chart",
      "repository": "oci://registry.example.com/charts",
      "name": "shop",
      "version": "1.x",
      "resolved": "1.4.0",
      "digest": "sha256:1111111111111111111111111111111111111111111111111111111111111111"
    },
    {
      "type": "git",
      "repository": "https://git.example.com/team/bases",
      "ref": "v2",
      "submodules": true,
      "resolved": "0123456789abcdef0123456789abcdef01234567",
      "digest": "sha256:2222222222222222222222222222222222222222222222222222222222222222"
    },
    {
      "type": "file",
      "url": "https://example.com/crds.yaml?ba7816bf",
      "digest": "sha256:3333333333333333333333333333333333333333333333333333333333333333"
    },
    {
      "type": "openshift-api",
      "release": "4.20",
      "resolved": "89abcdef0123456789abcdef0123456789abcdef",
      "digest": "sha256:4444444444444444444444444444444444444444444444444444444444444444"
    },
    {
      "type": "catalog",
      "schemas": [
        "example.com/widget_v1.json"
      ],
      "resolved": "fedcba9876543210fedcba9876543210fedcba98",
      "digest": "sha256:5555555555555555555555555555555555555555555555555555555555555555"
    }
  ]
}
"#;

#[test]
fn a_lock_of_version_1_opens_whole_and_finds_each_source() {
    let lock = Lock::parse(LOCK_VERSION_1).unwrap();
    assert_eq!(lock.text(), LOCK_VERSION_1);

    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let folders = ["1", "2", "3", "4", "5"].map(|digit| root.join(digit.repeat(64)));
    for folder in &folders {
        std::fs::create_dir(folder).unwrap();
    }
    let [of_chart, of_git, of_file, of_openshift, of_catalog] = folders;
    let synced = Synced {
        lock: Some(lock),
        cache: Cache { root: root.clone() },
        ..Synced::default()
    };
    let chart = chart_of_argo_source(
        "{repoURL: registry.example.com/charts, chart: shop, targetRevision: 1.x}",
    );
    let named_in = Path::new("a.yaml");
    let files = &Files::default();
    assert_eq!(synced.chart(&chart.unwrap(), named_in, files), Ok(of_chart));
    let urls = [
        "https://git.example.com/team/bases/web?ref=v2",
        "https://example.com/crds.yaml?abc",
    ];
    let found = urls.map(|url| synced.remote(&Remote::parse(url, true).unwrap(), named_in, files));
    assert_eq!(
        found,
        [Ok(of_git.join("web")), Ok(of_file.join("crds.yaml"))]
    );
    assert_eq!(
        synced.openshift_api("4.20".parse().unwrap(), files),
        Ok(of_openshift)
    );
    assert_eq!(
        synced.openshift_api("4.19".parse().unwrap(), files),
        Err(Unsynced::StaleLock)
    );
    assert_eq!(synced.catalog(), Some(of_catalog));
}

/// Every stored digest depends on this formula. The value is the SHA-256 of
/// `file a/b␀3␀abcfile c␀0␀`.
#[test]
fn the_digest_of_version_1_stays_the_same() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a", "empty"] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
    }
    std::fs::write(folder.path().join("a/b"), "abc").unwrap();
    std::fs::write(folder.path().join("c"), "").unwrap();
    let digest = cache::Digest::of(folder.path()).unwrap();
    assert_eq!(
        digest.to_string(),
        "sha256:5a60b50d0d2a341398ac2aaba1a49c9b1641e405a0295dea466104d8771ed730"
    );
}

#[test]
fn a_lock_that_cannot_be_used_says_why() {
    assert!(problem(r#"{"version": 2, "other": []}"#).contains("no lock of version 2; upgrade"));
    assert!(problem("<<<<<<< HEAD").contains("line 1"));
    let escaping = LOCK_VERSION_1.replace(&"1".repeat(64), "../../etc");
    assert!(problem(&escaping).contains("is not a sha256 digest"));
}

#[test]
fn a_helm_release_names_its_chart_through_its_source() {
    let sources = [
        (
            "HelmRepository",
            "web",
            "{url: 'https://charts.example.com/'}",
        ),
        (
            "HelmRepository",
            "oci",
            "{url: 'oci://r.example.com/charts', type: oci}",
        ),
        (
            "OCIRepository",
            "tag",
            "{url: 'oci://r.example.com/charts/db', ref: {tag: 1.0.0}}",
        ),
        (
            "OCIRepository",
            "both",
            "{url: 'oci://r.example.com/db', ref: {tag: 1.0.0, digest: 'sha256:ab'}}",
        ),
        (
            "OCIRepository",
            "open",
            "{url: 'oci://r.example.com/db', ref: {tag: '${VERSION}'}}",
        ),
        (
            "GitRepository",
            "git",
            "{url: 'https://git.example.com/a/b', ref: {branch: main, tag: v1}}",
        ),
    ];
    let sources = read(
        sources
            .map(|(kind, name, spec)| flux_source(kind, name, spec))
            .concat(),
    );
    for (spec, expected) in [
        (
            by_spec("db", "HelmRepository", "web"),
            "chart https://charts.example.com/db 1.0.0",
        ),
        (
            by_spec("db", "HelmRepository", "oci"),
            "chart oci://r.example.com/charts/db 1.0.0",
        ),
        (
            by_spec("./charts/db", "GitRepository", "git"),
            "chart ./charts/db of repository https://git.example.com/a/b at v1",
        ),
        (by_spec("../db", "GitRepository", "git"), ""),
        (by_spec("db", "HelmRepository", "absent"), ""),
        (
            by_reference("kind: OCIRepository, name: tag"),
            "chart oci://r.example.com/charts/db 1.0.0",
        ),
        (
            by_reference("kind: OCIRepository, name: both"),
            "chart oci://r.example.com/db sha256:ab",
        ),
        (by_reference("kind: OCIRepository, name: open"), ""),
        (
            by_reference("kind: OCIRepository, name: tag, namespace: other"),
            "",
        ),
    ] {
        let head = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a, namespace: flux}\n";
        let release = read(format!("{head}spec: {{{spec}}}"));
        let pointer = &Owner::read(&release.objects[0]).unwrap().pointers[0];
        let source = sources
            .objects
            .iter()
            .find(|source| pointer.source_object().unwrap().may_name(source));
        let chart = source
            .and_then(|source| ChartReference::in_flux_source(pointer, &FluxSource::read(source)));
        assert_eq!(shown(chart), expected, "{spec}");
    }
}

#[test]
fn an_oci_chart_is_the_same_however_it_is_named() {
    let charts = [
        chart_of_argo_source("{repoURL: r.example.com/a, chart: b/db, targetRevision: 1.0.0}"),
        chart_of_argo_source(
            "{repoURL: 'oci://r.example.com/a/b/db', path: ., targetRevision: 1.0.0}",
        ),
        ChartReference::of_helm_charts_item(&node(
            "{repo: 'oci://r.example.com/a/b/', name: db, version: 1.0.0}",
        )),
        ChartReference::of_dependency(&node(
            "{repository: 'oci://r.example.com/a/b', name: db, version: 1.0.0}",
        )),
    ];
    assert_eq!(
        shown(charts[0].clone()),
        "chart oci://r.example.com/a/b/db 1.0.0"
    );
    assert!(
        charts
            .iter()
            .all(|chart| shown(chart.clone()) == shown(charts[0].clone())),
        "{charts:?}"
    );
}

#[test]
fn what_is_no_remote_chart_has_no_reference() {
    for source in [
        "{repoURL: 'https://git.example.com/a/b', path: web}",
        "{repoURL: 'oci://r.example.com/manifests', path: web}",
        "{repoURL: 'https://charts.example.com', chart: '{{name}}'}",
        "{chart: db}",
    ] {
        assert_eq!(chart_of_argo_source(source), None, "{source}");
    }
    assert_eq!(
        ChartReference::of_dependency(&node("{name: db, repository: 'file://../db'}")),
        None
    );
    assert_eq!(
        ChartReference::of_helm_charts_item(&node("{name: db}")),
        None
    );
}

#[test]
fn a_url_in_a_kustomization_is_split_as_kustomize_does() {
    for (url, expected) in [
        (
            "github.com/a/b/c/d?ref=v1",
            "repository https://github.com/a/b at v1: c/d",
        ),
        (
            "https://git.example.com/a/b/c//d?version=x%2Fy",
            "repository https://git.example.com/a/b/c at x/y: d",
        ),
        (
            "git::https://git.example.com/a/b/c.git/d",
            "repository https://git.example.com/a/b/c.git: d",
        ),
        (
            "https://dev.example.com/a/b/_git/c/d",
            "repository https://dev.example.com/a/b/_git/c: d",
        ),
        (
            "git@git.example.com:a/b.git",
            "repository git@git.example.com:a/b.git: ",
        ),
        (
            "ssh://git@git.example.com:22/a/b/c",
            "repository ssh://git@git.example.com:22/a/b: c",
        ),
        ("file:///srv/a/b//c", "repository file:///srv/a/b: c"),
        (
            "https://github.com/a/b/releases/download/v1/all.yaml",
            "file https://github.com/a/b/releases/download/v1/all.yaml: all.yaml",
        ),
        (
            "https://example.com/install",
            "file https://example.com/install: install",
        ),
        ("../base", ""),
        (
            "git@git.example.com:a/b//c?ref=v1&depth=1",
            "repository git@git.example.com:a/b at v1: c",
        ),
        (
            "git@git.example.com/a/b/c?ref=v1",
            "repository git@git.example.com/a/b at v1: c",
        ),
        ("git@github.com/a/b/c", "repository git@github.com:a/b: c"),
        (
            "https://git.example.com/a/b//c?depth=1",
            "repository https://git.example.com/a/b: c",
        ),
        (
            "https://git.example.com/api/files/a/raw",
            "file https://git.example.com/api/files/a/raw: raw",
        ),
        // kustomize clones this even where there is such a folder.
        ("web@v2/a/b", "repository web@v2/a/b: "),
        ("web@v2/a", ""),
        ("git@git.example.com:a/b//../c", ""),
    ] {
        let found =
            Remote::parse(url, true).map(|remote| format!("{remote}: {}", remote.path.display()));
        assert_eq!(found.unwrap_or_default(), expected);
    }
    let of_generator = Remote::parse("https://example.com/a/b/app.ini", false).unwrap();
    assert_eq!(
        of_generator.to_string(),
        "file https://example.com/a/b/app.ini"
    );
}

#[test]
fn an_address_shows_no_credential() {
    for url in [
        "https://me:hunter2@example.com/a",
        "https://hunter2@example.com/a",
        "https://example.com/a?key=hunter2",
    ] {
        let address = Address::new(url);
        let said = address.scrub(&format!(
            "cannot get \"{url}/index.yaml\", nor https://cdn.example.com/b?sig=hunter2"
        ));
        let all = format!(
            "{address} {address:?} {} {said}",
            serde_json::to_string(&address).unwrap()
        );
        assert!(
            !all.contains("hunter2") && said.contains("https://example.com/a"),
            "{all}"
        );
        assert_eq!(address.for_program(), url);
    }
    assert_ne!(
        Address::new("https://example.com/a?v=1"),
        Address::new("https://example.com/a?v=2")
    );
}

#[test]
fn a_registry_on_this_machine_is_known_by_its_host() {
    for url in [
        "oci://[::1]:5000/a",
        "oci://localhost",
        "oci://localhost:5000/a",
        "oci://me:secret@127.0.0.1:5000/a",
        "oci://127.1.2.3/a",
    ] {
        assert!(Address::new(url).is_loopback(), "{url}");
    }
    for url in [
        "oci://localhost.example.com/a",
        "oci://localhost@example.com/a",
        "oci://example.com/localhost",
        "@a",
    ] {
        assert!(!Address::new(url).is_loopback(), "{url}");
    }
}
