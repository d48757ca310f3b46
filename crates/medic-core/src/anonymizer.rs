//! Hides what would identify the author of a public report: provider ids, hostnames, addresses, accounts and folders.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use url::Url;

use crate::config::dsh::DshSettings;
use crate::redact::{MASK, Redactor, printable};

const HOSTNAME_MASK: &str = "[host]";
/// dsh's own ids say nothing about the user. Any other id is the user's choice, and may name their employer.
const PUBLIC_PROVIDERS: [&str; 2] = ["deepseek-official", "deepseek-account"];
/// A dotted name that ends in one of these is a file.
const FILE_EXTENSIONS: [&str; 12] =
    ["yaml", "yml", "json", "js", "mjs", "ts", "cpp", "gguf", "pem", "conf", "db", "html"];
/// A dotted name that ends in one of these is a field of a request.
const FIELDS: [&str; 9] =
    ["content", "type", "role", "name", "text", "signature", "description", "parameters", "arguments"];
/// How verdicts begin the path of a provider's settings.
const SETTING_PREFIXES: [&str; 2] = ["config.providers.", "llm-pi-ai.providers."];

static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?<lead>\w+://)(?:\[redacted\]@)?(?<hostname>\[[0-9a-fA-F:.]+\]|[\w.-]*\w)",
        r"|(?<account>[\w.+-]+@[\w-]+\.[\w.-]+|\borg[-_][A-Za-z0-9]{8,})",
        r"|(?<home>(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\\s]+)",
        r"|(?<lookup>(?:ENOTFOUND|EAI_AGAIN|DNS:) ?)(?<looked_up>[a-z0-9*][\w.-]*\w)",
        r"|(?<ipv4>\b\d{1,3}(?:\.\d{1,3}){3}\b)",
        r"|(?<dotted>[\w-]+(?:\.[\w-]+)+)",
        r"|(?<ipv6>(?:\b[0-9a-fA-F]{1,4})?(?::[0-9a-fA-F]{0,4}){2,8}\b)",
        r"|(?<named>\b[a-z][a-z0-9-]*)(?<port>:\d{2,5}\b)",
    ))
    .expect("the pattern is a valid constant")
});

fn is_loopback(hostname: &str) -> bool {
    hostname == "localhost" || hostname.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Any name with a dot may be a private hostname, so we rule out only the names that we know are something else.
fn is_hostname(dotted: &str) -> bool {
    let last = dotted.rsplit('.').next().unwrap_or_default();
    let is_setting = SETTING_PREFIXES.iter().any(|prefix| dotted.starts_with(prefix));
    // Error codes such as `Throttling.RateQuota` mix the cases.
    let is_one_case = last.chars().all(|c| c.is_ascii_lowercase()) || last.chars().all(|c| c.is_ascii_uppercase());
    last.len() > 1 && is_one_case && !FILE_EXTENSIONS.contains(&last) && !FIELDS.contains(&last) && !is_setting
}

/// Node writes an IPv6 address and its port with no brackets.
fn is_ipv6(text: &str) -> bool {
    let without_port = text.rsplit_once(':').map_or(text, |(address, _)| address);
    let addresses: Vec<Ipv6Addr> = [text, without_port].iter().filter_map(|it| it.parse().ok()).collect();
    !addresses.is_empty() && !addresses.iter().any(|address| address.is_loopback() || address.is_unspecified())
}

fn hide(found: &Captures<'_>) -> String {
    let part = |name| found.name(name).map(|it| it.as_str());
    if part("account").is_some() {
        return MASK.into();
    }
    if part("home").is_some() {
        return "~".into();
    }
    let hostname = ["hostname", "looked_up", "ipv4", "named"].into_iter().find_map(part);
    let is_private = hostname.is_some_and(|hostname| !is_loopback(hostname))
        || part("dotted").is_some_and(is_hostname)
        || part("ipv6").is_some_and(is_ipv6);
    if !is_private {
        return found[0].into();
    }
    [part("lead"), part("lookup"), Some(HOSTNAME_MASK), part("port")].into_iter().flatten().collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Replaces `name` in any letter case, but not inside a longer name.
fn replace_name(text: &str, name: &str, replacement: &str) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let (mut replaced, mut copied) = (String::new(), 0);
    for (at, _) in text.to_ascii_lowercase().match_indices(&name.to_ascii_lowercase()) {
        let end = at + name.len();
        if !name.is_empty() && !text[..at].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            replaced.extend([&text[copied..at], replacement]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

/// Prepares the names and sentences of one report for strangers.
#[derive(Debug, Clone, Default)]
pub struct Anonymizer {
    /// Sorted. A provider's place here is its number in the report.
    providers: Vec<String>,
    /// Each path, and the text that replaces it.
    paths: Vec<(String, String)>,
    hostnames: BTreeSet<String>,
    /// Each other name of a provider, such as its key's variable, and the text that replaces it.
    other_names: Vec<(String, String)>,
}

impl Anonymizer {
    /// Hides the given providers, and all that dsh's settings tell of the user.
    pub fn new<'a>(dsh: &'a DshSettings, providers: impl IntoIterator<Item = &'a str>) -> Self {
        let ids: BTreeSet<_> = providers.into_iter().chain(dsh.providers.iter().map(|it| it.id.as_str())).collect();
        let private = ids.into_iter().filter(|id| !id.is_empty() && !PUBLIC_PROVIDERS.contains(id));
        let mut anonymizer = Self { providers: private.map(String::from).collect(), ..Self::default() };
        for file in [&dsh.files.settings, &dsh.files.patch].into_iter().flatten() {
            anonymizer.hide_folder_of(file);
        }
        for provider in &dsh.providers {
            anonymizer.hide_hostname_of(provider.value["baseURL"].as_str().unwrap_or_default());
            if !PUBLIC_PROVIDERS.contains(&provider.id.as_str()) {
                let variable = provider.value["apiKeyEnv"].as_str().map(|name| (name.into(), MASK.into()));
                let name = (provider.name.clone(), anonymizer.provider(&provider.id));
                anonymizer.other_names.extend(variable.into_iter().chain([name]));
            }
        }
        anonymizer
    }

    /// Also hides this URL's hostname. We must be told of it, because a hostname can be one plain word.
    pub fn hide_hostname_of(&mut self, url: &str) {
        let hostname = Url::parse(url).ok().and_then(|url| url.host_str().map(String::from));
        self.hostnames.extend(hostname.filter(|hostname| !is_loopback(hostname)));
    }

    /// Also shortens a path to its last part.
    pub fn hide_folder_of(&mut self, path: &str) {
        self.paths.push((path.into(), file_name(path).into()));
    }

    fn provider(&self, id: &str) -> String {
        match self.providers.iter().position(|known| known == id) {
            Some(index) => format!("provider-{}", index + 1),
            None if PUBLIC_PROVIDERS.contains(&id) => id.into(),
            None => "?".into(),
        }
    }

    /// A route, as in `provider-1/big`. A local model is often named by its file's path, so only the last part stays.
    pub fn route(&self, provider: &str, model: &str) -> String {
        let model = Redactor::default().quote(file_name(model));
        format!("{}/{}", self.provider(provider), if model.is_empty() { "?" } else { &model })
    }

    /// One line of a verdict.
    pub fn line(&self, text: &str) -> String {
        let mut line = printable(text);
        for (path, name) in self.paths.iter().filter(|(path, name)| path != name) {
            line = line.replace(path, name);
        }
        // This redactor knows no request, so it also masks request ids, with which a provider could identify the user.
        line = Redactor::default().mask(&PERSONAL.replace_all(&line, hide));
        for hostname in &self.hostnames {
            line = replace_name(&line, hostname, HOSTNAME_MASK);
        }
        for (name, replacement) in &self.other_names {
            line = replace_name(&line, name, replacement);
        }
        self.providers.iter().fold(line, |line, id| replace_name(&line, id, &self.provider(id)))
    }
}
