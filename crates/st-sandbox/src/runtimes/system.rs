//! What the programs under `/usr` need from the rest of the system. None of it is anyone's secret,
//! so the settings of package managers, git and services are not here.

use std::fs;
use std::path::{Path, PathBuf};

const IN_ETC: &str = "R X11/app-defaults alternatives ant ca-certificates chromium chromium.d \
    crypto-policies debian_version emacs firefox-esr fonts gai.conf gdb ghostscript glvnd gnutls \
    groff groovy gss gtk-3.0 inputrc ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime \
    lsb-release lua m2.conf magic magic.mime manpath.config matplotlibrc maven/logging \
    maven/m2.conf mime.types mono netconfig networks ocamlfind.conf ocamlfind.conf.d octave \
    os-release papersize perl php php.d php.ini pki/ca-trust pki/java pki/tls/certs \
    pki/tls/openssl.cnf postgresql-common/createcluster.conf postgresql-common/user_clusters \
    protocols rpc services sgml shells ssl/cert.pem ssl/certs ssl/openssl.cnf terminfo texmf \
    timezone vim xml";
/// These have a version in their names.
const STARTS_IN_ETC: [&str; 3] = ["ImageMagick", "java", "python"];
const IN_VAR: &str = "cache/fontconfig lib/aspell lib/dictionaries-common lib/gems lib/ghc \
    lib/ghostscript lib/texmf";

/// Those that this machine has.
pub(super) fn public_files() -> Vec<PathBuf> {
    let under = |dir, names: &'static str| names.split(' ').map(move |it| Path::new(dir).join(it));
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        STARTS_IN_ETC.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
    });
    (under("/etc", IN_ETC).chain(under("/var", IN_VAR)))
        .chain(versioned.map(|entry| entry.path()))
        .filter(|path| path.exists())
        .collect()
}
