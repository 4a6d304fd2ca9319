//! A chart repository, an OCI registry and git repositories, all on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::common::Folder;
use crate::common::programs::{self, succeed};

/// Every path below `/private/` needs these.
pub const CREDENTIALS: &str = "reader:hunter2";
const AUTHORIZATION: &str = "Basic cmVhZGVyOmh1bnRlcjI=";

/// Serves a folder over HTTP: files as they are, and the repositories below `git/` through
/// `git http-backend`.
pub struct Web {
    pub root: Folder,
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
pub struct State {
    requests: AtomicUsize,
    /// While a test holds it, no request is answered.
    gate: Mutex<()>,
}

impl Web {
    pub fn start() -> Self {
        let (root, listener) = (Folder::empty(), TcpListener::bind("127.0.0.1:0").unwrap());
        let web = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            root,
            state: Arc::default(),
        };
        let (folder, state) = (web.root.path().to_owned(), Arc::clone(&web.state));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (folder, state) = (folder.clone(), Arc::clone(&state));
                std::thread::spawn(move || {
                    state.requests.fetch_add(1, Ordering::SeqCst);
                    drop(state.gate.lock());
                    // A client that a test has killed is no longer there to read the answer.
                    let _ = answer(&stream, &folder);
                });
            }
        });
        web
    }

    pub fn requests(&self) -> usize {
        self.state.requests.load(Ordering::SeqCst)
    }

    /// Answers nothing until the guard is dropped.
    pub fn stall(&self) -> impl Sized {
        self.state.gate.lock().unwrap()
    }

    pub fn wait_for_requests(&self, count: usize) {
        wait_until(|| self.requests() >= count);
    }

    /// Adds a chart to the chart repository in the folder `repository`.
    pub fn publish(&self, repository: &str, chart: &Folder) {
        succeed(
            programs::command("helm")
                .arg("package")
                .arg(chart.path())
                .arg("-d")
                .arg(self.root.path().join(repository)),
        );
        self.index(repository);
    }

    pub fn index(&self, repository: &str) {
        succeed(
            programs::command("helm")
                .args(["repo", "index"])
                .arg(self.root.path().join(repository)),
        );
    }

    /// Commits the files to the branch of the repository `git/<name>`, which is made if need be.
    /// Gives the commit.
    pub fn commit(&self, name: &str, branch: &str, files: &[(&str, &str)]) -> String {
        let folder = format!("git/{name}");
        for (path, text) in files {
            self.root.write(format!("{folder}/{path}"), text);
        }
        let git = |arguments: &str| self.root.git(&format!("-C {folder} {arguments}"));
        git(&format!("init -q -b {branch}"));
        git("config uploadpack.allowFilter true");
        git("add -A");
        git("commit -q -m change");
        let head = succeed(
            programs::command("git")
                .args(["rev-parse", "HEAD"])
                .current_dir(self.root.path().join(folder)),
        );
        head.trim().to_owned()
    }
}

fn answer(mut stream: &TcpStream, root: &Path) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    };
    let [method, target, _] = head
        .first()
        .map_or(Vec::new(), |line| line.split(' ').collect())[..]
    else {
        return Ok(());
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    if path.starts_with("/private/") && header("Authorization") != AUTHORIZATION {
        return stream.write_all(
            b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"test\"\r\n\r\n",
        );
    }
    if let Some(path) = path.strip_prefix("/git") {
        let mut backend = programs::command("git");
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", root.join("git"))
            .env("GIT_HTTP_EXPORT_ALL", "1");
        backend.envs([
            ("REQUEST_METHOD", method),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
        ]);
        backend.envs([
            ("CONTENT_TYPE", header("Content-Type")),
            ("GIT_PROTOCOL", header("Git-Protocol")),
        ]);
        let mut backend = backend
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut body = std::io::Read::take(reader, header("Content-Length").parse().unwrap_or(0));
        std::io::copy(&mut body, &mut backend.stdin.take().unwrap())?;
        let output = backend.wait_with_output()?.stdout;
        let first_line =
            String::from_utf8_lossy(output.split(|byte| *byte == b'\r').next().unwrap());
        let status = first_line.strip_prefix("Status: ").unwrap_or("200 OK");
        return stream.write_all(&[format!("HTTP/1.0 {status}\r\n").as_bytes(), &output].concat());
    }
    match std::fs::read(root.join(path.trim_start_matches('/'))) {
        Ok(contents) => stream.write_all(&[b"HTTP/1.0 200 OK\r\n\r\n", &contents[..]].concat()),
        Err(_) => stream.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n"),
    }
}

/// The registry of the CNCF's Distribution project.
pub struct Registry {
    pub host: String,
    folder: Folder,
    process: Child,
}

impl Registry {
    pub fn start() -> Self {
        let host = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let config =
            format!("version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: '{host}'}}\n");
        let folder = Folder::new([("config.yml", config)]);
        let mut command = programs::command("docker-registry");
        command
            .args(["serve", "config.yml"])
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let registry = Self {
            process: command.spawn().expect("docker-registry is on PATH"),
            host,
            folder,
        };
        wait_until(|| TcpStream::connect(&registry.host).is_ok());
        registry
    }

    /// Pushes a chart below `charts/`, and gives the digest of its manifest.
    pub fn publish(&self, chart: &Folder) -> String {
        let said = succeed(
            programs::command("helm")
                .arg("package")
                .arg(chart.path())
                .arg("-d")
                .arg(self.folder.path()),
        );
        let package = PathBuf::from(said.trim().rsplit(' ').next().unwrap());
        let mut push = programs::command("helm");
        let output = push
            .args(["push", "--plain-http"])
            .arg(package)
            .arg(format!("oci://{}/charts", self.host))
            .output();
        let said = output
            .map(|output| String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
            .unwrap();
        said.lines()
            .find_map(|line| line.strip_prefix("Digest: "))
            .unwrap_or_else(|| panic!("{said}"))
            .to_owned()
    }

    /// Stores the manifest of the chart's tag `from`, as `edit` leaves it, under the tag `to`.
    pub fn copy_manifest(
        &self,
        chart: &str,
        from: &str,
        to: &str,
        edit: impl Fn(String) -> String,
    ) {
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let request = |tag: &str| {
            let mut curl = programs::command("curl");
            curl.args(["--silent", "--fail", "--noproxy", "*"]);
            curl.args([
                "--header",
                &format!("Accept: {media_type}"),
                "--header",
                &format!("Content-Type: {media_type}"),
            ]);
            curl.arg(format!(
                "http://{}/v2/charts/{chart}/manifests/{tag}",
                self.host
            ));
            curl
        };
        let manifest = edit(succeed(&mut request(from)));
        succeed(request(to).args(["--request", "PUT", "--data-binary", &manifest]));
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let poll = |_| {
        is_done() || {
            std::thread::sleep(Duration::from_millis(20));
            false
        }
    };
    assert!((0..3000).any(poll), "gave up after a minute");
}
