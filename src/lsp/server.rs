//! Answers the editor's requests, and acts on its notifications.

use std::io;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, CodeActionKind, TextDocumentPositionParams};
use lsp_server::{ErrorCode, Notification, Request, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::actions::{self, Actions};
use super::background::{Background, Done};
use super::buffers::{Buffer, Buffers};
use super::client::Client;
use super::publish::{Publisher, speaks_for};
use super::rendered::{self, RenderedFiles};
use super::workspace::Workspace;
use super::{convert, definition, guarded, hover, transport};
use crate::base::source::Location;
use crate::order::applier;
use crate::order::links::Model;

type ProtocolError = (ErrorCode, String);

/// A file may be part of hundreds of overlays.
const MAX_SETS: usize = 5;

pub struct Server {
    pub is_shut_down: bool,
    is_initialized: bool,
    client: Client,
    background: Background,
    buffers: Buffers,
    workspaces: Vec<Workspace>,
    publisher: Publisher,
    rendered: RenderedFiles,
    /// Whether anything has happened that the findings do not reflect.
    is_behind: bool,
    /// Requests about a repository whose sets are not known yet.
    waiting: Vec<Request>,
}

impl Server {
    pub fn new(background: Background) -> Self {
        Self {
            is_shut_down: false,
            is_initialized: false,
            client: Client::default(),
            background,
            buffers: Buffers::new(),
            workspaces: Vec::new(),
            publisher: Publisher::default(),
            rendered: RenderedFiles::default(),
            is_behind: false,
            waiting: Vec::new(),
        }
    }

    pub fn take(&mut self, done: Done) {
        if let Some(workspace) = self
            .workspaces
            .iter_mut()
            .find(|workspace| workspace.awaits(&done))
        {
            workspace.take(done);
            self.is_behind = true;
        }
    }

    pub fn awaits_pause(&self) -> bool {
        self.workspaces
            .iter()
            .any(|workspace| workspace.awaits_pause(&self.buffers))
    }

    pub fn after_pause(&mut self) {
        for workspace in &mut self.workspaces {
            workspace.after_pause(&self.buffers);
        }
        self.is_behind = true;
    }

    /// Does what the events since the last call have made due.
    pub fn catch_up(&mut self) -> io::Result<()> {
        self.check()?;
        for request in std::mem::take(&mut self.waiting) {
            self.request(request)?;
        }
        Ok(())
    }

    fn check(&mut self) -> io::Result<()> {
        for workspace in &mut self.workspaces {
            workspace.start_work(&self.background, &self.buffers);
        }
        if !std::mem::take(&mut self.is_behind) || self.is_shut_down {
            return Ok(());
        }
        let checks = self
            .workspaces
            .iter_mut()
            .map(|workspace| guarded(|| workspace.check(&self.buffers)));
        let bugs: Vec<String> = checks.filter_map(Result::err).collect();
        self.publisher.publish(&self.workspaces, &self.buffers)?;
        self.publisher.warn(
            self.workspaces
                .iter()
                .flat_map(Workspace::failures)
                .chain(bugs),
        )
    }

    pub fn notice(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        if !self.is_initialized || self.is_shut_down {
            return Ok(());
        } else if method == "initialized" && self.client.watches_files {
            // A folder's removal is one event, and a generator may read a file of any name.
            let method = "workspace/didChangeWatchedFiles";
            let options = json!({"watchers": [{"globPattern": "**/*"}]});
            let params = json!({"registrations": [{"id": "files", "method": method, "registerOptions": options}]});
            return transport::send(Request::new(
                0.into(),
                "client/registerCapability".to_owned(),
                params,
            ));
        }
        self.act(&method, params).or_else(|(_, reason)| {
            let params = lsp::LogMessageParams {
                kind: lsp::MessageType::Error,
                message: format!("{method}: {reason}"),
            };
            transport::notify("window/logMessage", params)
        })
    }

    fn act(&mut self, method: &str, params: Value) -> Result<(), ProtocolError> {
        match method {
            "textDocument/didOpen" => {
                let item = parse::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                let Some(path) = convert::path(&item.uri).filter(|it| !self.rendered.has(it))
                else {
                    return Ok(());
                };
                self.publisher.send_again(&path);
                self.buffers.insert(path.clone(), Buffer::open(&path, item));
                self.look_around();
            }
            "textDocument/didChange" => {
                let lsp::DidChangeTextDocumentParams {
                    text_document,
                    content_changes,
                } = parse(params)?;
                let path = convert::path(&text_document.text_document_identifier.uri);
                if let Some(buffer) = path.and_then(|path| self.buffers.get_mut(&path)) {
                    buffer.change(text_document.version, content_changes);
                }
            }
            "textDocument/didSave" => {
                let path = convert::path(
                    &parse::<lsp::DidSaveTextDocumentParams>(params)?
                        .text_document
                        .uri,
                );
                if let Some(buffer) = path.as_ref().and_then(|path| self.buffers.get_mut(path)) {
                    buffer.is_unsaved = false;
                }
                self.files_changed(path.as_slice());
            }
            "textDocument/didClose" => {
                let path = convert::path(
                    &parse::<lsp::DidCloseTextDocumentParams>(params)?
                        .text_document
                        .uri,
                );
                if let Some(path) = path {
                    self.buffers.remove(&path);
                }
                self.look_around();
            }
            "workspace/didChangeWatchedFiles" => {
                let changes = parse::<lsp::DidChangeWatchedFilesParams>(params)?.changes;
                self.files_changed(
                    &changes
                        .iter()
                        .filter_map(|change| convert::path(&change.uri))
                        .collect::<Vec<_>>(),
                );
            }
            "workspace/didChangeWorkspaceFolders" => {
                self.client
                    .change_folders(&parse::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event);
                self.look_around();
            }
            _ => return Ok(()),
        }
        self.is_behind = true;
        Ok(())
    }

    fn files_changed(&mut self, paths: &[PathBuf]) {
        for workspace in &mut self.workspaces {
            let changed: Vec<PathBuf> = paths
                .iter()
                .filter(|path| workspace.is_affected_by(path))
                .cloned()
                .collect();
            if !changed.is_empty() {
                workspace.reload(changed);
            }
        }
        self.look_around();
    }

    fn reload_all(&mut self) {
        for workspace in &mut self.workspaces {
            workspace.reload([]);
        }
    }

    /// Gives each open file its project. Without a watcher, this is also the moment to ask the disk
    /// for news.
    fn look_around(&mut self) {
        self.workspaces
            .retain(|workspace| self.client.root_of(&workspace.first_file) == workspace.root);
        if !self.client.watches_files {
            self.reload_all();
        }
        for path in self.buffers.keys() {
            let root = self.client.root_of(path);
            if self
                .workspaces
                .iter()
                .all(|workspace| workspace.root != root)
            {
                self.workspaces
                    .push(Workspace::new(root.to_owned(), path.clone()));
            }
        }
        for workspace in &mut self.workspaces {
            workspace.is_outside_project = self.client.project_of(&workspace.first_file).is_none();
        }
    }

    pub fn request(&mut self, request: Request) -> io::Result<()> {
        if request.method.starts_with("textDocument/") && !self.is_shut_down {
            let uri = parse(request.params["textDocument"]["uri"].clone());
            self.check()?;
            if uri
                .ok()
                .and_then(|uri| self.workspace_of(&convert::path(&uri)?))
                .is_some_and(Workspace::awaits_sets)
            {
                self.waiting.push(request);
                return Ok(());
            }
        }
        let answer = guarded(|| self.answer(&request.method, request.params));
        transport::send(
            match answer
                .map_err(|reason| (ErrorCode::InternalError, reason))
                .flatten()
            {
                Ok(result) => Response::new_ok(request.id, result),
                Err((code, reason)) => Response::new_err(request.id, code as i32, reason),
            },
        )
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, ProtocolError> {
        match method {
            "initialize" if self.is_initialized => refuse(
                ErrorCode::InvalidRequest,
                "the server is initialized already",
            ),
            "initialize" => {
                self.client = Client::new(&params);
                self.is_initialized = true;
                Ok(introduction())
            }
            _ if !self.is_initialized => refuse(
                ErrorCode::ServerNotInitialized,
                "`initialize` must come first",
            ),
            _ if self.is_shut_down => refuse(ErrorCode::InvalidRequest, "the server is shut down"),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            "textDocument/hover" => Ok(json!(self.hover(&parse(params)?))),
            "textDocument/definition" => Ok(json!(self.definition(&parse(params)?))),
            "textDocument/codeAction" => Ok(json!(self.code_actions(&parse(params)?))),
            "workspace/executeCommand" if params["command"] == actions::RELOAD => {
                self.reload_all();
                Ok(Value::Null)
            }
            "workspace/executeCommand" if params["command"] == rendered::COMMAND => {
                let (uri, name): (lsp::Uri, String) = parse(params["arguments"].clone())?;
                self.show_rendered(&uri, &name)
            }
            "workspace/executeCommand" => {
                refuse(ErrorCode::InvalidParams, "there is no such command")
            }
            _ => refuse(
                ErrorCode::MethodNotFound,
                &format!("there is no method `{method}`"),
            ),
        }
    }

    fn open(&self, uri: &lsp::Uri) -> Option<(&Buffer, &Workspace)> {
        let path = convert::path(uri)?;
        self.buffers.get(&path).zip(self.workspace_of(&path))
    }

    fn workspace_of(&self, file: &Path) -> Option<&Workspace> {
        self.workspaces
            .iter()
            .find(|workspace| speaks_for(workspace, &self.workspaces, file))
    }

    /// The distinct answers of the sets that have the file.
    fn ask<T: PartialEq, I: IntoIterator<Item = T>>(
        &self,
        at: &TextDocumentPositionParams,
        question: impl Fn(&Model, &Path, &Buffer, u32) -> I,
    ) -> Vec<T> {
        let Some((buffer, workspace)) = self.open(&at.text_document.uri) else {
            return Vec::new();
        };
        let mut answers = Vec::new();
        let sets = workspace.checks.iter().map(|checked| &checked.set);
        for set in sets
            .filter(|set| {
                set.inputs
                    .iter()
                    .any(|input| input.path() == buffer.source.path)
            })
            .take(MAX_SETS)
        {
            let plan = applier::plan(set);
            for answer in question(
                &Model::new(set, &plan),
                &workspace.root,
                buffer,
                buffer.offset(at.position),
            ) {
                if !answers.contains(&answer) {
                    answers.push(answer);
                }
            }
        }
        answers
    }

    fn hover(&self, at: &TextDocumentPositionParams) -> Option<lsp::Hover> {
        let value = self.ask(at, hover::at).join("\n\n---\n\n");
        if value.is_empty() {
            return None;
        }
        let contents = lsp::Contents::MarkupContent(lsp::MarkupContent {
            kind: lsp::MarkupKind::Markdown,
            value,
        });
        Some(lsp::Hover {
            contents,
            range: None,
        })
    }

    fn definition(&self, at: &TextDocumentPositionParams) -> Vec<lsp::Location> {
        let mut found = self.ask(at, |model, _, buffer, offset| {
            self.locate(&definition::at(model, buffer, offset))
        });
        if found.is_empty()
            && let Some((buffer, workspace)) = self.open(&at.text_document.uri)
            && let Some(project) = workspace.project()
        {
            found = self.locate(&definition::of_owner(
                project,
                buffer,
                buffer.offset(at.position),
            ));
            found.dedup();
        }
        found
    }

    fn locate(&self, places: &[Location]) -> Vec<lsp::Location> {
        places
            .iter()
            .filter_map(|place| convert::location(place, &self.buffers))
            .collect()
    }

    fn code_actions(&self, params: &lsp::CodeActionParams) -> Vec<lsp::CodeAction> {
        let uri = &params.text_document.uri;
        let Some((buffer, workspace)) = self.open(uri) else {
            return Vec::new();
        };
        // A kind stands for those below it too: `source` for `source.kubeorder`.
        let is_wanted = |kind: &str| {
            let only = params.context.only.as_deref();
            only.is_none_or(|only| only.iter().any(|it| kind.starts_with(it.as_str())))
        };
        let mut offered = Vec::new();
        if is_wanted(CodeActionKind::QuickFix.as_str()) {
            let actions = Actions {
                client: &self.client,
                buffers: &self.buffers,
                workspace,
            };
            offered = actions.at(buffer, params.range);
        }
        if self.client.shows_documents && is_wanted(rendered::KIND) {
            offered.extend(rendered::actions(workspace, &buffer.source.path, uri));
        }
        offered
    }

    fn show_rendered(&mut self, uri: &lsp::Uri, name: &str) -> Result<Value, ProtocolError> {
        let file = convert::path(uri).unwrap_or_default();
        let mut workspaces = self.workspaces.iter();
        let Some(workspace) = workspaces.find(|it| speaks_for(it, &self.workspaces, &file)) else {
            return refuse(ErrorCode::InvalidParams, "the file is not open");
        };
        match self.rendered.show(workspace, &file, name) {
            Ok(()) => Ok(Value::Null),
            Err(reason) => refuse(ErrorCode::RequestFailed, &reason),
        }
    }
}

fn refuse(code: ErrorCode, reason: &str) -> Result<Value, ProtocolError> {
    Err((code, reason.to_owned()))
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, ProtocolError> {
    serde_json::from_value(params).map_err(|error| {
        (
            ErrorCode::InvalidParams,
            format!("wrong parameters: {error}"),
        )
    })
}

fn introduction() -> Value {
    json!({
        "serverInfo": {"name": "kubeorder", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": {"openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true},
            "hoverProvider": true,
            "definitionProvider": true,
            "codeActionProvider": {"codeActionKinds": [CodeActionKind::QuickFix, rendered::KIND]},
            "executeCommandProvider": {"commands": [actions::RELOAD, rendered::COMMAND]},
            "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
        },
    })
}
