//! Where the owner's package managers are set to fetch from. Their settings are never copied: new
//! ones are written, with the addresses alone. A project's own settings open no host.

use std::path::PathBuf;

use roxmltree::{Document, Node};
use toml_edit::{DocumentMut, Item, value};
use url::Url;

use super::items::{GRADLE, Registry};
use super::site::{Site, assignments, children, name_of, text, toml, variable};

impl Registry {
    /// Takes an address that the owner has set, and returns it without user, password or query.
    fn add(&mut self, site: &Site, address: &str) -> Option<String> {
        let mut url = Url::parse(address.trim()).ok()?;
        let is_web = ["http", "https"].contains(&url.scheme().trim_start_matches("sparse+"));
        url.set_password(None).and(url.set_username("")).ok().filter(|()| is_web)?;
        url.set_query(None);
        url.set_fragment(None);
        self.open(site, &url);
        super::add_new(&mut self.addresses, &[url.to_string()]);
        Some(url.into())
    }

    fn open(&mut self, site: &Site, url: &Url) {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host = format!("{}{port}", url.host_str().unwrap_or_default());
        match host.parse() {
            Ok(host) => super::add_new(&mut self.hosts, &[host]),
            Err(_) => site.note(format!("a run cannot reach the registry at {host}")),
        }
    }

    fn open_usual(&mut self, hosts: &[&str]) {
        let hosts = Vec::from_iter(hosts.iter().filter_map(|host| host.parse().ok()));
        super::add_new(&mut self.hosts, &hosts);
    }
}

pub(super) fn cargo(site: &Site) -> Registry {
    let (home, mut registry) = (site.directory("CARGO_HOME", ".cargo"), Registry::default());
    let file = ["config", "config.toml"].map(|name| home.join(name));
    let owners = toml(file.iter().find(|file| file.is_file()).unwrap_or(&file[1]));
    let mut ours = DocumentMut::new();
    for (section, key) in [("source", "registry"), ("registries", "index")] {
        for (name, entry) in tables(owners.get(section)) {
            let address = entry.get(key).and_then(Item::as_str);
            if let Some(address) = address.and_then(|address| registry.add(site, address)) {
                ours[section][name][key] = value(address);
            }
        }
    }
    let replacement = || owners.get("source")?.get("crates-io")?.get("replace-with")?.as_str();
    let is_kept = |name: &&str| ours.iter().any(|(_, section)| section.get(name).is_some());
    match replacement().filter(is_kept) {
        Some(name) => ours["source"]["crates-io"]["replace-with"] = value(name),
        None => registry.open_usual(&["index.crates.io", "static.crates.io"]),
    }
    // An index says where its crates are, and Cargo keeps that.
    for index in children(&home.join("registry/index")) {
        let host = name_of(&index).rsplit_once('-').map_or("", |(host, _)| host);
        let said = serde_json::from_str::<serde_json::Value>(&text(&index.join("config.json")));
        let crates = said.ok().and_then(|said| Url::parse(said["dl"].as_str()?).ok());
        if registry.hosts.iter().any(|it| it.name() == host) {
            crates.iter().for_each(|url| registry.open(site, url));
        }
    }
    if !ours.is_empty() {
        registry.online.write_in_home(".cargo/config.toml", ours.to_string());
    }
    registry.offline.set("CARGO_NET_OFFLINE", true);
    registry
}

fn tables(item: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    item.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
}

pub(super) fn npm(site: &Site) -> Registry {
    let either = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let own = either("npm_config_userconfig").map_or(site.home.join(".npmrc"), PathBuf::from);
    let system = ["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"].map(PathBuf::from);
    let system = either("npm_config_globalconfig").map_or(system.into(), |it| vec![it.into()]);
    let texts: Vec<_> = system.iter().chain([&own]).map(|file| text(file)).collect();
    let chosen = either("npm_config_registry");
    let settings = texts.iter().flat_map(|text| assignments(text));
    let settings = settings.chain(chosen.as_deref().map(|address| ("registry", address)));
    let mut settings = std::collections::BTreeMap::from_iter(settings);
    settings.retain(|key, _| {
        *key == "registry" || (key.starts_with('@') && key.ends_with(":registry"))
    });
    let (mut registry, mut lines) = (Registry::default(), String::new());
    for (key, address) in &settings {
        lines.extend(registry.add(site, address).map(|address| format!("{key}={address}\n")));
    }
    if !settings.contains_key("registry") {
        registry.open_usual(&["registry.npmjs.org"]);
    }
    if site.calls_for(&["yarn.lock"]) {
        registry.open_usual(&["registry.yarnpkg.com"]);
    }
    if !lines.is_empty() {
        registry.online.write_in_home(".npmrc", lines);
    }
    registry.offline.set("npm_config_offline", true);
    registry
}

pub(super) fn python(site: &Site) -> Registry {
    let files = ["/etc/pip.conf".into(), site.home.join(".pip/pip.conf")].into_iter();
    let files = files.chain([site.config().join("pip/pip.conf")]);
    let files = files.chain(variable("PIP_CONFIG_FILE").map(PathBuf::from));
    // A value goes on in the lines that are indented.
    let unfolded = |file: PathBuf| text(&file).replace("\r\n", "\n").replace("\n ", " ");
    let pip = files.map(unfolded).collect::<Vec<_>>().join("\n").replace("\n\t", " ");
    let uv = toml(&site.config().join("uv/uv.toml"));
    let setting = |names: &[&str], key: &str| {
        let in_pip = assignments(&pip).filter(|(name, _)| name.replace('_', "-") == key).last();
        let in_files = in_pip.map(|(_, value)| value).or(uv.get(key).and_then(Item::as_str));
        names.iter().find_map(|name| variable(name)).or(in_files.map(str::to_owned))
    };
    let mut main = setting(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"], "index-url");
    let mut more = setting(&["PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"], "extra-index-url");
    for index in uv.get("index").and_then(Item::as_array_of_tables).into_iter().flatten() {
        let address = index.get("url").and_then(Item::as_str).unwrap_or_default();
        match index.get("default").and_then(Item::as_bool) {
            Some(true) => main = main.or(Some(address.into())),
            _ => *more.get_or_insert_default() += &format!(" {address}"),
        }
    }
    let mut registry = Registry::default();
    match main.and_then(|address| registry.add(site, &address)) {
        Some(address) => {
            registry.online.set("PIP_INDEX_URL", &address);
            registry.online.set("UV_DEFAULT_INDEX", address);
        }
        None => registry.open_usual(&["pypi.org"]),
    }
    let more = more.unwrap_or_default();
    let more: Vec<_> = more.split_whitespace().filter_map(|it| registry.add(site, it)).collect();
    for name in ["PIP_EXTRA_INDEX_URL", "UV_INDEX"].iter().filter(|_| !more.is_empty()) {
        registry.online.set(name, more.join(" "));
    }
    if registry.hosts.iter().any(|host| host.name() == "pypi.org") {
        registry.open_usual(&["files.pythonhosted.org"]);
    }
    registry.offline.set("UV_OFFLINE", 1);
    registry.offline.set("PIP_RETRIES", 0);
    registry
}

pub(super) fn maven(site: &Site) -> Registry {
    let (mut registry, mut mirrors, mut has_central) = (Registry::default(), String::new(), false);
    let owners = text(&site.home.join(".m2/settings.xml"));
    let document = Document::parse(&owners).ok();
    let nodes = document.iter().flat_map(Document::descendants);
    for mirror in nodes.filter(|node| node.tag_name().name() == "mirror") {
        let Some(address) = registry.add(site, child(mirror, "url")) else { continue };
        let of = child(mirror, "mirrorOf");
        has_central |= of.split(',').any(|it| ["*", "central", "external:*"].contains(&it.trim()));
        let [id, of, url] = [child(mirror, "id"), of, &address]
            .map(|text| text.replace('&', "&amp;").replace('<', "&lt;"));
        mirrors +=
            &format!("<mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{url}</url></mirror>");
    }
    if !has_central {
        registry.open_usual(&["repo.maven.apache.org"]);
    }
    if site.calls_for(GRADLE) {
        let gradles = ["plugins.gradle.org", "plugins-artifacts.gradle.org"];
        registry.open_usual(&gradles);
        let script = "gradle.startParameter.offline = true\n".into();
        registry.offline.write_in_home(".gradle/init.d/offline.gradle", script);
    }
    for (settings, offline) in [(&mut registry.online, false), (&mut registry.offline, true)] {
        let text = format!(
            "<settings><offline>{offline}</offline><mirrors>{mirrors}</mirrors></settings>\n"
        );
        settings.write_in_home(".m2/settings.xml", text);
    }
    registry
}

pub(super) fn maven_repository(site: &Site) -> PathBuf {
    let owners = text(&site.home.join(".m2/settings.xml"));
    let document = Document::parse(&owners).ok();
    match document.as_ref().map_or("", |it| child(it.root_element(), "localRepository")) {
        "" => site.home.join(".m2/repository"),
        named => named.replace("${user.home}", &site.home.to_string_lossy()).into(),
    }
}

fn child<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    let found = node.children().find(|child| child.tag_name().name() == name);
    found.and_then(|child| child.text()).unwrap_or_default().trim()
}

pub(super) fn go(site: &Site) -> Registry {
    let (mut registry, owners) = (Registry::default(), go_setting(site, "GOPROXY"));
    let proxies = owners.iter().flat_map(|list| list.split([',', '|']));
    let proxies: Vec<_> = proxies.filter_map(|address| registry.add(site, address)).collect();
    match proxies.is_empty() {
        true => registry.open_usual(&["proxy.golang.org", "sum.golang.org"]),
        false => registry.online.set("GOPROXY", proxies.join(",")),
    }
    let downloads = format!("file://{}/go/pkg/mod/cache/download", st_sandbox::paths::HOME);
    registry.offline.set("GOPROXY", downloads);
    registry
}

pub(super) fn go_setting(site: &Site, name: &str) -> Option<String> {
    variable(name).or_else(|| {
        let stored = text(&site.config().join("go/env"));
        assignments(&stored).find(|(key, _)| *key == name).map(|(_, value)| value.into())
    })
}
