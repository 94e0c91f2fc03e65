//! Which installed version of a language the owner would get in this project.
//!
//! A repository's files only choose among what is installed. They never give a path.

use std::fs;
use std::path::{Path, PathBuf};

use super::site::{Site, assignments, children, name_of, text, toml, variable};

/// Files of mise and asdf, which pin any tool.
pub(super) const PIN_FILES: &[&str] =
    &["mise.local.toml", "mise.toml", ".mise.toml", ".tool-versions"];

pub(super) struct Language {
    /// As mise and asdf call it.
    pub names: &'static [&'static str],
    /// In `bin` of an installation.
    pub program: &'static str,
    /// What is mounted of an installation, which may hold settings with credentials besides.
    pub parts: &'static [&'static str],
    /// Names the installation, for those of its tools that look there first.
    pub variable: Option<&'static str>,
    is_whole: fn(&Path) -> bool,
    pin_files: &'static [&'static str],
    /// Directories of installations, besides those of mise and asdf.
    kept_in: fn(&Site) -> Vec<PathBuf>,
    /// The file in which its own manager keeps the owner's default.
    default_in: fn(&Site) -> Option<PathBuf>,
}

const BASIC: Language = Language {
    names: &[],
    program: "",
    parts: &[""],
    variable: None,
    is_whole: |prefix| prefix.join("lib").is_dir(),
    pin_files: &[],
    kept_in: |_| Vec::new(),
    default_in: |_| None,
};

pub(super) const NODE: Language = Language {
    names: &["node", "nodejs"],
    program: "node",
    parts: &["bin", "lib", "include"],
    is_whole: |_| true,
    pin_files: &[".nvmrc", ".node-version"],
    kept_in: |site| {
        vec![
            site.directory("NVM_DIR", ".nvm").join("versions/node"),
            site.config().join("nvm/versions/node"),
            site.directory("FNM_DIR", ".local/share/fnm").join("node-versions"),
            site.directory("VOLTA_HOME", ".volta").join("tools/image/node"),
            site.directory("NODENV_ROOT", ".nodenv").join("versions"),
        ]
    },
    default_in: |site| Some(site.directory("NVM_DIR", ".nvm").join("alias/default")),
    ..BASIC
};
pub(super) const PYTHON: Language = Language {
    names: &["python"],
    program: "python3",
    parts: &["bin", "lib", "lib64", "include", "ssl"],
    is_whole: |prefix| children(&prefix.join("lib")).iter().any(|dir| dir.join("os.py").is_file()),
    pin_files: &[".python-version"],
    kept_in: |site| {
        let uv = variable("UV_PYTHON_INSTALL_DIR").map(PathBuf::from);
        let uv = uv.unwrap_or_else(|| site.data().join("uv/python"));
        vec![site.directory("PYENV_ROOT", ".pyenv").join("versions"), uv]
    },
    default_in: |site| Some(site.directory("PYENV_ROOT", ".pyenv").join("version")),
    ..BASIC
};
pub(super) const JAVA: Language = Language {
    names: &["java"],
    program: "java",
    variable: Some("JAVA_HOME"),
    is_whole: |prefix| prefix.join("release").is_file(),
    pin_files: &[".java-version"],
    kept_in: |site| vec![sdkman(site, "java"), site.home.join(".jdks")],
    ..BASIC
};
pub(super) const MAVEN: Language = Language {
    names: &["maven"],
    program: "mvn",
    parts: &["bin", "boot", "lib", "conf/logging"],
    kept_in: |site| vec![sdkman(site, "maven")],
    ..BASIC
};
pub(super) const GRADLE: Language = Language {
    names: &["gradle"],
    program: "gradle",
    parts: &["bin", "lib"],
    kept_in: |site| vec![sdkman(site, "gradle")],
    ..BASIC
};
pub(super) const GO: Language = Language {
    names: &["go", "golang"],
    program: "go",
    is_whole: |prefix| prefix.join("src/runtime").is_dir(),
    pin_files: &[".go-version"],
    kept_in: |site| vec![site.home.join("sdk")],
    ..BASIC
};
pub(super) const ALL: [&Language; 6] = [&NODE, &PYTHON, &JAVA, &MAVEN, &GRADLE, &GO];

fn sdkman(site: &Site, name: &str) -> PathBuf {
    site.directory("SDKMAN_DIR", ".sdkman").join("candidates").join(name)
}

impl Language {
    /// The installation's directory, which may be the system's.
    pub fn choose(&self, site: &Site) -> Option<PathBuf> {
        let mut dirs = (self.kept_in)(site);
        dirs.extend(self.names.iter().flat_map(|name| installs(site, name)));
        let installed: Vec<_> = dirs.iter().flat_map(|dir| children(dir)).collect();
        let matching = |version: &str| {
            matching(&installed, version).into_iter().find_map(|dir| self.installation_in(dir))
        };
        if let Some(version) = self.pinned_in(site, &site.top, self.pin_files) {
            match matching(&version) {
                Some(prefix) => return Some(prefix),
                None if numbers(&version).is_empty() || installed.is_empty() => {}
                None => site.note(format!(
                    "the project pins {} {:.40}, which none of your version managers has",
                    self.names[0], version
                )),
            }
        }
        let named = self.variable.and_then(variable).map(PathBuf::from);
        let mut programs = Vec::from_iter(named.map(|dir| dir.join("bin").join(self.program)));
        programs.extend(site.on_path(self.program));
        let default = || {
            let own = (self.default_in)(site).and_then(|file| first_word(&text(&file)));
            own.or_else(|| self.pinned_in(site, &site.home, &[]))
        };
        // A shim picks a version when it runs, and it is not run.
        let through = |program: &PathBuf| match is_shim(program) {
            true => matching(&default().unwrap_or_default()),
            false => self.installation_of(program),
        };
        let mut found = programs.iter().filter_map(through);
        found.next().or_else(|| matching(&default()?)).or_else(|| matching(""))
    }

    pub fn installation_of(&self, program: &Path) -> Option<PathBuf> {
        let real = fs::canonicalize(program).ok()?;
        let prefix = real.parent().filter(|bin| bin.ends_with("bin"))?.parent()?;
        (self.is_whole)(prefix).then(|| prefix.into())
    }

    /// Some managers keep it one directory further down.
    fn installation_in(&self, dir: &Path) -> Option<PathBuf> {
        let mut places = [dir.to_owned()].into_iter().chain(children(dir));
        places.find_map(|place| self.installation_of(&place.join("bin").join(self.program)))
    }

    fn pinned_in(&self, site: &Site, dir: &Path, own_files: &[&str]) -> Option<String> {
        own_files.iter().find_map(|file| first_word(&text(&dir.join(file)))).or_else(|| {
            let mut pins = pins(site, dir).into_iter();
            pins.find(|(tool, _)| self.names.contains(&tool.as_str())).map(|(_, version)| version)
        })
    }
}

/// The tools and versions that the files of mise, asdf and SDKMAN! in `dir` name.
pub(super) fn pins(site: &Site, dir: &Path) -> Vec<(String, String)> {
    let mut files: Vec<_> = PIN_FILES.iter().map(|name| dir.join(name)).collect();
    files.push(if dir == site.home { site.config() } else { dir.join(".config") });
    files.last_mut().into_iter().for_each(|config| config.push("mise/config.toml"));
    let mut pins = Vec::new();
    for document in files.iter().map(|file| toml(file)) {
        let tools = document.get("tools").and_then(|tools| tools.as_table_like());
        for (tool, pin) in tools.into_iter().flat_map(|tools| tools.iter()) {
            let version = pin.get("version").or(pin.get(0)).unwrap_or(pin).as_str();
            pins.extend(version.map(|version| (tool.to_owned(), version.to_owned())));
        }
    }
    for line in text(&dir.join(".tool-versions")).lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace().map(str::to_owned);
        pins.extend(words.next().zip(words.next()));
    }
    let sdkman = text(&dir.join(".sdkmanrc"));
    pins.extend(assignments(&sdkman).map(|(tool, version)| (tool.into(), version.into())));
    pins
}

/// Where mise and asdf keep the versions of `tool`.
pub(super) fn installs(site: &Site, tool: &str) -> [PathBuf; 2] {
    let mise = variable("MISE_DATA_DIR").map_or_else(|| site.data().join("mise"), PathBuf::from);
    let name = tool.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-");
    [mise, site.directory("ASDF_DATA_DIR", ".asdf")].map(|dir| dir.join("installs").join(&name))
}

/// The best first: the very name, and then the newest whose numbers begin as those wanted.
pub(super) fn matching<'a>(installed: &'a [PathBuf], wanted: &str) -> Vec<&'a PathBuf> {
    let start = numbers(wanted);
    let means_newest = ["", "latest", "node", "stable"].contains(&wanted);
    let mut found: Vec<_> = (installed.iter())
        .filter(|dir| {
            name_of(dir) == wanted
                || ((means_newest || !start.is_empty())
                    && numbers(name_of(dir)).starts_with(&start))
        })
        .collect();
    found.sort_by_key(|dir| std::cmp::Reverse((name_of(dir) == wanted, numbers(name_of(dir)))));
    found
}

/// Those of the first version in `text`.
fn numbers(text: &str) -> Vec<u64> {
    let mut runs = text.split(|it: char| !it.is_ascii_digit() && it != '.');
    let version = runs.find(|run| run.starts_with(|it: char| it.is_ascii_digit()));
    version.unwrap_or_default().split('.').map_while(|number| number.parse().ok()).collect()
}

pub(super) fn first_word(text: &str) -> Option<String> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).next().map(str::to_owned)
}

pub(super) fn is_shim(program: &Path) -> bool {
    program.parent().is_some_and(|dir| dir.ends_with("shims") || dir.ends_with(".volta/bin"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_picks_the_newest_installation_that_begins_with_its_numbers() {
        let installed =
            ["v2.9.0", "v20.9.0", "v20.11.1", "cpython-3.12.4-linux-x86_64-gnu", "3.1.5", "tem"]
                .map(PathBuf::from);
        let pick = |wanted| matching(&installed, wanted).first().map(|dir| name_of(dir));
        assert_eq!(pick("20"), Some("v20.11.1"));
        assert_eq!(pick("v2"), Some("v2.9.0"));
        assert_eq!(pick("3.12"), Some("cpython-3.12.4-linux-x86_64-gnu"));
        assert_eq!(pick("3.1"), Some("3.1.5"));
        assert_eq!((pick("tem"), pick("latest")), (Some("tem"), Some("v20.11.1")));
        assert_eq!((pick("system"), pick("../../.ssh"), pick("21")), (None, None, None));
    }
}
