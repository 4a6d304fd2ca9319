//! Asks an OCI registry what a tag or a range of versions stands for, as an anonymous client.
//!
//! Follows the OCI distribution specification, and `getTagBySemver` in source-controller's
//! `internal/controller/ocirepository_controller.go`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{FetchError, curl, run};
use crate::base::wording::hex;
use crate::owners::remote::Address;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                              application/vnd.docker.distribution.manifest.v2+json";
const MAX_PAGES: usize = 200;

/// Flux, Argo CD and Helm's templates share one library for ranges, whose dialect is its own. So
/// Helm picks the tag.
const PICK_HIGHEST: &str = r#"
{{- $best := "" }}
{{- range .Values.versions }}
{{- if semverCompare $.Values.range . }}
{{- if or (not $best) (gt ((semver .).Compare (semver (default . $best))) 0) }}{{ $best = . }}{{ end }}
{{- end }}
{{- end }}
best: "{{ $best }}"
"#;

pub struct Registry<'a> {
    repository: &'a Address,
    /// Such as `https://registry.example.com`.
    origin: String,
    /// The artifact's name within the registry.
    name: String,
    scratch: PathBuf,
    token: Option<String>,
}

struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl<'a> Registry<'a> {
    /// `folder` lies within a scratch folder.
    pub fn new(repository: &'a Address, name: &str, folder: &Path) -> Self {
        let whole = format!("{repository}/{name}");
        let (host, name) = whole
            .trim_start_matches("oci://")
            .split_once('/')
            .unwrap_or_default();
        let host = if host == "docker.io" {
            "registry-1.docker.io"
        } else {
            host
        };
        let scheme = if repository.is_insecure || repository.is_loopback() {
            "http"
        } else {
            "https"
        };
        let origin = format!("{scheme}://{host}");
        let scratch = folder.with_file_name("registry");
        Self {
            repository,
            origin,
            name: name.to_owned(),
            scratch,
            token: None,
        }
    }

    /// The digest of the tag `version`, or else the highest tag within it as a range.
    pub(super) fn resolve(&mut self, version: &str) -> Result<String, FetchError> {
        fs::create_dir_all(self.scratch.join("templates"))?;
        let may_be_tag = !version.is_empty()
            && version
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it));
        if may_be_tag {
            let answer = self.get(&format!("/v2/{}/manifests/{version}", self.name))?;
            match answer.status {
                200 => return Ok(format!("sha256:{}", hex(&Sha256::digest(&answer.body)))),
                404 if version
                    .trim_start_matches('v')
                    .starts_with(|first: char| first.is_ascii_digit()) => {}
                404 => return Err(FetchError::NoTag),
                status => return Err(FetchError::Status(status)),
            }
        }
        let tags = self.tags()?;
        self.highest(&tags, if version.is_empty() { "*" } else { version })
    }

    fn tags(&mut self) -> Result<Vec<String>, FetchError> {
        let mut tags = Vec::new();
        let mut path = format!("/v2/{}/tags/list", self.name);
        for _ in 0..MAX_PAGES {
            let answer = self.get(&path)?;
            if answer.status != 200 {
                return Err(FetchError::Status(answer.status));
            }
            let page: Value = serde_json::from_slice(&answer.body)
                .map_err(|_| FetchError::WrongAnswer("no list of tags"))?;
            if let Some(listed) = page["tags"].as_array() {
                tags.extend(listed.iter().filter_map(Value::as_str).map(str::to_owned));
            }
            let next = answer
                .header("link")
                .and_then(|link| link.split(['<', '>']).nth(1));
            match next
                .map(|next| next.trim_start_matches(&self.origin))
                .filter(|next| next.starts_with('/'))
            {
                Some(next) => path = next.to_owned(),
                None => return Ok(tags),
            }
        }
        Err(FetchError::WrongAnswer("a list of tags with no end"))
    }

    fn highest(&self, tags: &[String], range: &str) -> Result<String, FetchError> {
        // A tag cannot hold a `+`, so Helm writes `_` for it.
        let versions: Vec<String> = tags
            .iter()
            .map(|tag| tag.replace('_', "+"))
            .filter(|tag| is_version(tag))
            .collect();
        let chart = &self.scratch;
        fs::write(
            chart.join("Chart.yaml"),
            "apiVersion: v2\nname: tags\nversion: 1.0.0\n",
        )?;
        fs::write(
            chart.join("values.yaml"),
            json!({"versions": versions, "range": range}).to_string(),
        )?;
        fs::write(chart.join("templates/best.yaml"), PICK_HIGHEST)?;
        let output = run(
            Command::new("helm").arg("template").arg(chart),
            self.repository,
        )?;
        let best = output.split('"').nth(1).filter(|best| !best.is_empty());
        best.map(str::to_owned).ok_or(FetchError::NoTag)
    }

    /// Most registries want a token even of an anonymous client, and say where to get one.
    fn get(&mut self, path: &str) -> Result<Answer, FetchError> {
        let url = format!("{}{path}", self.origin);
        let answer = self.request(&url, &[])?;
        if answer.status != 401 || self.token.is_some() {
            return Ok(answer);
        }
        let Some(realm) = answer
            .challenge("realm")
            .filter(|realm| realm.starts_with("http"))
        else {
            return Ok(answer);
        };
        let mut query = vec![format!("scope=repository:{}:pull", self.name)];
        if let Some(service) = answer.challenge("service") {
            query.push(format!("service={service}"));
        }
        let granted: Value =
            serde_json::from_slice(&self.request(realm, &query)?.body).unwrap_or_default();
        let Some(token) = granted["token"]
            .as_str()
            .or(granted["access_token"].as_str())
        else {
            return Ok(answer);
        };
        self.token = Some(token.split_whitespace().collect());
        self.request(&url, &[])
    }

    fn request(&self, url: &str, query: &[String]) -> Result<Answer, FetchError> {
        let headers = self.scratch.with_extension("headers");
        let body = self.scratch.with_extension("body");
        let mut curl = curl();
        curl.args([
            "--get",
            "--write-out",
            "%{http_code}",
            "--header",
            &format!("Accept: {MANIFEST_TYPES}, */*"),
        ]);
        if let Some(token) = &self.token {
            curl.args(["--header", &format!("Authorization: Bearer {token}")]);
        }
        for pair in query {
            curl.args(["--data-urlencode", pair]);
        }
        fs::write(&body, "")?;
        curl.arg("--dump-header")
            .arg(&headers)
            .arg("--output")
            .arg(&body);
        let status = run(curl.args(["--url", url]), self.repository)?
            .trim()
            .parse()
            .unwrap_or_default();
        Ok(Answer {
            status,
            headers: String::from_utf8_lossy(&fs::read(headers)?).into_owned(),
            body: fs::read(body)?,
        })
    }
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.headers.lines().filter_map(|line| line.split_once(':'));
        fields
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    /// A parameter of `WWW-Authenticate: Bearer realm="…",service="…"`.
    fn challenge(&self, name: &str) -> Option<&str> {
        self.header("www-authenticate")?
            .split_once(&format!("{name}=\""))?
            .1
            .split('"')
            .next()
    }
}

/// True for a strict semantic version, with or without a leading `v`. Helm's template would fail on
/// some other tags.
fn is_version(tag: &str) -> bool {
    semver::Version::parse(tag.strip_prefix('v').unwrap_or(tag)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_strict_version_is_offered_to_a_range() {
        for tag in ["1.2.3", "v1.2.3", "0.0.0-rc.1", "1.2.3-0a.-", "1.2.3+007.a"] {
            assert!(is_version(tag), "{tag}");
        }
        for tag in [
            "latest",
            "1.2",
            "01.2.3",
            "1.2.3-01",
            "1.2.3-",
            "1.2.3+",
            "vv1.2.3",
            "99999999999999999999.0.0",
        ] {
            assert!(!is_version(tag), "{tag}");
        }
    }
}
