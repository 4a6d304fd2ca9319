//! The remote bases and files that a kustomization lists, and where the cache has them.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::{Synced, Unsynced};
use crate::owners::has_unknown_part;
use crate::owners::remote::{Address, RemoteSource, Usage};
use crate::set::has_manifest_extension;
use crate::system::Files;

/// The keys that kustomize knows in the query of a git URL.
const GIT_QUERY_KEYS: [&str; 4] = ["ref", "version", "submodules", "timeout"];

#[derive(Debug, PartialEq, Eq)]
pub struct Remote {
    pub source: RemoteSource,
    /// Within the source's folder in the cache.
    pub path: PathBuf,
    /// True if the URL is listed where kustomize expects objects.
    pub holds_objects: bool,
}

impl Remote {
    /// None for a local path. `may_be_base` says whether it is listed where a folder may stand,
    /// such as in `resources`.
    pub fn parse(url: &str, may_be_base: bool) -> Option<Self> {
        if has_unknown_part(url) {
            return None;
        }
        if may_be_base && let Some(base) = Self::in_git(url) {
            return Some(base);
        }
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return None;
        }
        let url = Address::new(url);
        Some(Self {
            path: stored_name(&url).into(),
            source: RemoteSource::File { url },
            holds_objects: may_be_base,
        })
    }

    /// Follows `NewRepoSpecFromURL` in kustomize's `api/internal/git/repospec.go`. kustomize first
    /// tries an HTTP URL as a file. With no network to ask, we go by its extension and its query.
    fn in_git(url: &str) -> Option<Self> {
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let pairs: Vec<(&str, &str)> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .collect();
        let has_other_query = pairs.iter().any(|(key, _)| !GIT_QUERY_KEYS.contains(key));
        if has_manifest_extension(Path::new(url)) || is_download(url, has_other_query) {
            return None;
        }
        let reference = query_value(&pairs, "ref")
            .or(query_value(&pairs, "version"))
            .unwrap_or_default();
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let submodules = !matches!(
            query_value(&pairs, "submodules"),
            Some("false" | "False" | "FALSE" | "f" | "F" | "0")
        );

        let (host, rest) = split_host(strip_prefix_in_any_case(url, "git::").unwrap_or(url))?;
        let (repository, path) = split_repository(rest, host == "file://")?;
        let parts = Path::new(path).components();
        if parts.clone().any(|part| part == Component::ParentDir) {
            return None;
        }
        let repository = Address::new(&format!("{host}{repository}"));
        Some(Self {
            source: RemoteSource::Git {
                repository,
                reference: reference.into_owned(),
                submodules,
            },
            path: parts
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect(),
            holds_objects: true,
        })
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl Synced {
    /// The file or folder in the cache. A base that its repository lacks has a path too, at which
    /// there is nothing.
    pub fn remote(
        &self,
        remote: &Remote,
        named_in: &Path,
        files: &Files,
    ) -> Result<PathBuf, Unsynced> {
        let usage = if remote.holds_objects {
            Usage::Manifests
        } else {
            Usage::Plain
        };
        Ok(self
            .wanted_folder(&remote.source, usage, Some(named_in), files)?
            .iter()
            .chain(&remote.path)
            .collect())
    }
}

/// A generator takes the name of a file for its key, so the name is kept where that is safe.
pub fn stored_name(url: &Address) -> &str {
    url.file_name().unwrap_or("download.yaml")
}

/// Whether an HTTP URL with no telling extension is a file's. kustomize passes over a key that it
/// does not know, such as `depth`, so that is a sign of a file only where nothing marks a
/// repository.
fn is_download(url: &str, has_other_query: bool) -> bool {
    let Some(rest) = url.strip_prefix("https://").or(url.strip_prefix("http://")) else {
        return false;
    };
    let is_marked = ["//", ".git", "/_git/"].iter().any(|mark| {
        rest.split_once('/')
            .is_some_and(|(_, path)| path.contains(mark))
    });
    // The last is how GitLab's API serves a file.
    !is_marked && (has_other_query && !rest.starts_with("github.com/") || rest.ends_with("/raw"))
}

fn query_value<'a>(pairs: &[(&str, &'a str)], wanted: &str) -> Option<&'a str> {
    pairs
        .iter()
        .find(|(key, _)| *key == wanted)
        .map(|(_, value)| *value)
}

fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

/// Splits a URL where the repository's path starts.
fn split_host(url: &str) -> Option<(&str, &str)> {
    for (start, host) in [
        ("github.com", "https://github.com/"),
        ("git@github.com", "git@github.com:"),
    ] {
        if let Some(rest) =
            strip_prefix_in_any_case(url, start).and_then(|rest| rest.strip_prefix(['/', ':']))
        {
            return Some((host, rest));
        }
    }
    let end = match url.split_once("://") {
        Some((scheme, rest)) => match scheme.to_lowercase().as_str() {
            "file" => "file://".len(),
            "https" | "http" | "ssh" => scheme.len() + "://".len() + rest.find('/')? + 1,
            _ => return None,
        },
        // As scp writes it, `git@example.com:team/repository`. kustomize takes a slash for the
        // colon too.
        None => {
            url.find([':', '/'])
                .filter(|&at| starts_with_user(&url[..at]))?
                + 1
        }
    };
    Some(url.split_at(end))
}

fn starts_with_user(host: &str) -> bool {
    host.split_once('@').is_some_and(|(user, _)| {
        user.starts_with(|first: char| first.is_ascii_alphabetic())
            && user
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
    })
}

/// The repository's path, and the path within it.
fn split_repository(path: &str, is_local: bool) -> Option<(&str, &str)> {
    let end = if let Some(at) = path.find("_git/") {
        segment_end(path, at + "_git/".len())
    } else if let Some(at) = path.find("//") {
        at
    } else if let Some(at) = path.find(".git") {
        at + ".git".len()
    } else if is_local {
        path.len()
    } else {
        segment_end(path, path.find('/')? + 1)
    };
    Some(path.split_at(end))
}

fn segment_end(path: &str, from: usize) -> usize {
    path[from..].find('/').map_or(path.len(), |at| from + at)
}
