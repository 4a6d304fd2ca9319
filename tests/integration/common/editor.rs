//! An editor's side of the protocol, over the server's standard streams.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use gen_lsp_types::Uri;
use lsp_server::Message;
use serde_json::{Value, json};

use crate::common::Folder;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

/// Numbered as in the protocol.
#[derive(Clone, Copy)]
pub enum FileEvent {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

pub struct Editor<'a> {
    folder: &'a Folder,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    /// What the server has sent, apart from responses.
    pub heard: Vec<Value>,
    pub shown: BTreeMap<String, Vec<Value>>,
    counter: i32,
}

impl<'a> Editor<'a> {
    /// An editor that can do everything, and reports changes on disk only when a test does.
    pub fn start(folder: &'a Folder) -> Self {
        Self::launch(folder, folder.command(&["lsp"])).initialize(Self::capabilities())
    }

    pub fn capabilities() -> Value {
        let edits = json!({"documentChanges": true, "resourceOperations": ["create", "rename"]});
        json!({"workspace": {"workspaceEdit": edits, "didChangeWatchedFiles": {"dynamicRegistration": true}}})
    }

    pub fn launch(folder: &'a Folder, mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, mut stdout) = (
            server.stdin.take().unwrap(),
            BufReader::new(server.stdout.take().unwrap()),
        );
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            while let Some(message) = Message::read(&mut stdout).transpose() {
                // lsp-server has no type for an answer without an id.
                let message = message.map_or_else(
                    |error| json!({"unread": error.to_string()}),
                    |message| json!(message),
                );
                let _ = sender.send(message);
            }
        });
        Self {
            folder,
            server,
            input,
            output,
            heard: Vec::new(),
            shown: BTreeMap::new(),
            counter: 0,
        }
    }

    pub fn initialize(mut self, capabilities: Value) -> Self {
        let mut params = json!({"rootUri": self.uri("")});
        params["capabilities"] = capabilities;
        self.request("initialize", params);
        self.notify("initialized", json!({}));
        self
    }

    pub fn uri(&self, name: &str) -> String {
        Uri::from_file_path(self.folder.path().join(name))
            .unwrap()
            .into()
    }

    pub fn name(&self, uri: &Value) -> String {
        let path = Uri::parse(uri.as_str().unwrap())
            .unwrap()
            .to_file_path()
            .unwrap();
        path.strip_prefix(self.folder.path())
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/")
    }

    pub fn write(&mut self, bytes: &str) {
        self.input.write_all(bytes.as_bytes()).unwrap();
    }

    pub fn send(&mut self, body: &str) {
        self.write(&format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    fn send_call(&mut self, mut message: Value, params: Value) {
        message["params"] = params;
        self.send(&message.to_string());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_call(json!({"jsonrpc": "2.0", "method": method}), params);
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        self.send_call(
            json!({"jsonrpc": "2.0", "id": self.counter, "method": method}),
            params,
        );
        std::iter::repeat_with(|| self.receive())
            .flatten()
            .next()
            .unwrap()
    }

    /// Takes in one message, and returns it if it is a response.
    fn receive(&mut self) -> Option<Value> {
        let message = self
            .output
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|error| panic!("{error}: {:#?}", self.shown));
        self.take_in(message)
    }

    /// Takes in one message, unless the server stays silent for that long.
    pub fn hears_within(&mut self, patience: Duration) -> bool {
        let Ok(message) = self.output.recv_timeout(patience) else {
            return false;
        };
        self.take_in(message);
        true
    }

    fn take_in(&mut self, message: Value) -> Option<Value> {
        if message["method"] == "textDocument/publishDiagnostics" {
            let params = &message["params"];
            self.shown.insert(
                self.name(&params["uri"]),
                params["diagnostics"].as_array().unwrap().clone(),
            );
        } else if message["method"].is_null() && !message["id"].is_null() {
            return Some(message);
        }
        self.heard.push(message);
        None
    }

    pub fn open(&mut self, name: &str) {
        self.open_with(name, &self.folder.read(name));
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        let item = json!({"uri": self.uri(name), "languageId": "yaml", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": item}));
    }

    pub fn change(&mut self, name: &str, change: Value) {
        self.counter += 1;
        let document = json!({"uri": self.uri(name), "version": self.counter});
        let changes = Value::Array(vec![change]);
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": changes}),
        );
    }

    pub fn type_in(&mut self, name: &str, text: &str) {
        self.change(name, json!({"text": text}));
    }

    pub fn save(&mut self, name: &str, text: &str) {
        self.type_in(name, text);
        self.folder.write(name, text);
        self.notify(
            "textDocument/didSave",
            json!({"textDocument": {"uri": self.uri(name)}}),
        );
    }

    pub fn close(&mut self, name: &str) {
        self.notify(
            "textDocument/didClose",
            json!({"textDocument": {"uri": self.uri(name)}}),
        );
    }

    pub fn report_change(&mut self, name: &str) {
        self.report(name, FileEvent::Changed);
    }

    pub fn report(&mut self, name: &str, event: FileEvent) {
        let change = json!({"uri": self.uri(name), "type": event as u8});
        self.notify(
            "workspace/didChangeWatchedFiles",
            json!({"changes": [change]}),
        );
    }

    pub fn ask(&mut self, method: &str, name: &str, line: usize, character: usize) -> Value {
        let position = json!({"line": line, "character": character});
        let params = json!({
            "textDocument": {"uri": self.uri(name)},
            "position": position,
            "range": {"start": position, "end": position},
            "context": {"diagnostics": []},
        });
        let response = self.request(&format!("textDocument/{method}"), params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].clone()
    }

    pub fn hover(&mut self, name: &str, line: usize) -> String {
        self.ask("hover", name, line, 0)["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Each place as "file line".
    pub fn definition(&mut self, name: &str, line: usize, character: usize) -> Vec<String> {
        let places = self.ask("definition", name, line, character);
        let place = |place: &Value| {
            format!(
                "{} {}",
                self.name(&place["uri"]),
                place["range"]["start"]["line"]
            )
        };
        places.as_array().unwrap().iter().map(place).collect()
    }

    /// Each error and warning as "rule file", once the server has seen all that was sent.
    pub fn findings(&mut self) -> Vec<String> {
        self.catch_up();
        self.listed()
    }

    /// Waits until the server has seen all that was sent. Its builds may still be running.
    pub fn catch_up(&mut self) {
        self.hover("none", 0);
    }

    fn listed(&self) -> Vec<String> {
        let all = self
            .shown
            .iter()
            .flat_map(|(name, list)| list.iter().map(move |found| (name, found)));
        let grave = all.filter(|(_, found)| found["severity"] != 3);
        grave
            .map(|(name, found)| format!("{} {name}", found["code"].as_str().unwrap()))
            .collect()
    }

    /// For what follows from work in the background.
    pub fn await_findings(&mut self, expected: &[&str]) {
        while self.listed() != expected {
            self.receive();
        }
    }

    pub fn heard_of(&self, method: &str) -> Vec<&Value> {
        self.heard
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    pub fn status(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }

    /// Carries out a quick fix on disk. Its files must be ASCII.
    pub fn apply(&self, action: &Value) {
        for step in action["edit"]["documentChanges"].as_array().unwrap() {
            let path = |uri| self.folder.path().join(self.name(uri));
            match step["kind"].as_str() {
                Some("rename") => {
                    std::fs::rename(path(&step["oldUri"]), path(&step["newUri"])).unwrap();
                }
                Some(_) => self.folder.write(path(&step["uri"]), ""),
                None => {
                    let (file, edit) = (path(&step["textDocument"]["uri"]), &step["edits"][0]);
                    let mut text = self.folder.read(&file);
                    let [start, end] = ["start", "end"].map(|end| {
                        let [line, column] = ["line", "character"]
                            .map(|key| edit["range"][end][key].as_u64().unwrap());
                        text.split_inclusive('\n')
                            .take(line as usize)
                            .map(str::len)
                            .sum::<usize>()
                            + column as usize
                    });
                    text.replace_range(start..end, edit["newText"].as_str().unwrap());
                    self.folder.write(file, text);
                }
            }
        }
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
