//! `st pair`, and the ways to reach a machine.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use st_core::time::Timestamp;
use st_core::wire::{Event, Hello, Refusal, Request};
use st_link::client::{self, Client};
use st_link::identity::Identity;
use st_link::pairing::Link;
use st_testkit::{Home, Pty, wait_until};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::phone::{self, Phone, block_on};
use crate::puppet::Puppet;
use crate::{first_device, free_address, home};

fn window(home: &Home, flags: &[&str]) -> Pty {
    let mut command = home.command("st");
    command.arg("pair").args(flags);
    Pty::spawn(command, 200, 60)
}

#[track_caller]
fn shown_link(window: &Pty) -> Link {
    let screen = window.wait_text("Waiting for the device");
    screen.lines().find_map(|line| line.parse().ok()).unwrap_or_else(|| panic!("{screen}"))
}

/// A `tailscale` that has something else on port 443, and notes what it is asked to serve.
fn add_tailscale(home: &Home, serve_status: u8) {
    let script = r#"case "$1 $2" in
        "status --json") echo '{"BackendState": "Running", "Self": {"DNSName": "box.tail.test."}}' ;;
        "serve status") cat ~/serving 2>/dev/null || echo '{"TCP": {"443": {"HTTPS": true}}}' ;;
        "cert --cert-file") test ! -e ~/no-certificate && echo "$@" >~/certified ;;
        *) echo "$@" >"$HOME/served"
           [ STATUS = 0 ] && [ ! -e ~/https-off ] || exit STATUS
           printf '{"Web": {"box.tail.test:%s": {"Handlers": {"/": {"Proxy": "%s"}}}}}' "${3#*=}" "$4" >~/serving ;;
    esac"#;
    home.script("tailscale", &script.replace("STATUS", &serve_status.to_string()));
}

#[test]
fn st_pair_shows_a_code_waits_and_says_who_joined() {
    let home = home();
    let window = window(&home, &["--listen", "127.0.0.1:0"]);
    let link = shown_link(&window);
    assert!(window.screen().contains("█ ▄▄▄▄▄ █"), "{}", window.screen());
    let phone = Phone::join(&link, "Pixel \x1b]0;x\x07").unwrap();
    window.wait_text(r"Paired with Pixel \u{1b}]0;x\u{7}");
    assert_eq!(window.wait_exit(), 0);
    assert_eq!(Phone::join(&link, "second").err(), Some(Refusal::BadSecret));

    let listed = first_device(&home);
    assert_eq!(
        (&listed["id"], &listed["read_only"]),
        (&phone.welcome.device.id.into(), &false.into())
    );
    assert!(listed["last_seen"].is_string() && listed["expires"].is_null());
    assert!(!home.st(&["devices"]).ok().contains('\x1b'));
    assert_eq!(phone::link_with(&home, &[]).base, link.base, "the way is not remembered");
}

#[test]
fn a_small_window_shows_a_local_link_and_says_when_it_cuts_a_code() {
    let home = home();
    for (flags, is_local) in [(&[][..], true), (&["--url", "https://box.test"][..], false)] {
        let mut command = home.command("st");
        command.args(["pair", "--listen", &free_address()]).args(flags);
        let window = Pty::spawn(command, 80, 24);
        window.wait_text(if is_local { "Ctrl-C cancels." } else { "Enlarge the window" });
        assert_eq!(window.screen().contains("/#v=1"), is_local, "{}", window.screen());
        window.send("\x03");
        assert_eq!(window.wait_exit(), 1);
    }
}

#[test]
fn a_port_is_open_only_while_a_pairing_needs_it() {
    let home = home();
    let window = window(&home, &["--listen", "127.0.0.1:0"]);
    let is_open = |link: &Link| TcpStream::connect(link.base.url().authority()).is_ok();
    let cancelled = shown_link(&window);
    assert!(is_open(&cancelled));
    window.send("\x03");
    assert_eq!(window.wait_exit(), 1);
    assert!(!is_open(&cancelled));

    let mut phone = Phone::pair(&home);
    phone.begin(Request::Unpair, &[]);
    wait_until("the port to close", || !is_open(&phone.link));
}

#[test]
fn the_only_device_is_told_of_its_revoking_after_a_restart_and_then_the_port_closes() {
    let home = home();
    let phone = Phone::pair(&home);
    home.st(&["devices", "revoke", "phone"]).ok();
    home.st(&["agent", "stop"]).ok();
    assert!(first_device(&home).is_null());

    let hello = Hello { pair: None, ..client::hello(&phone.link, "", "page") };
    let mut client = block_on(Client::connect(&phone.link, &phone.key, &hello)).unwrap();
    let (told, _) = block_on(client.event()).unwrap();
    assert!(matches!(told, Event::Refused { reason: Refusal::NotPaired }), "{told:?}");
    block_on(client.tell(Request::Unpair, &[])).unwrap();
    wait_until("the port to close", || {
        TcpStream::connect(phone.link.base.url().authority()).is_err()
    });
}

#[test]
fn a_port_that_is_open_only_for_a_revoked_device_gives_way_to_a_new_pairing() {
    let home = home();
    let listen = free_address();
    let first = phone::link_with(&home, &["--listen", &listen]);
    Phone::join(&first, "phone").unwrap();
    home.st(&["devices", "revoke", "phone"]).ok();

    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    home.write("project/cert.pem", issued.cert.pem());
    home.write("project/key.pem", issued.signing_key.serialize_pem());
    let tls = ["--url", "https://localhost", "--cert", "cert.pem", "--key", "key.pem"];
    phone::link_with(&home, &[&tls[..], &["--listen", &listen]].concat());
    assert_eq!(home.st(&["devices", "--json"]).json()["problems"], serde_json::json!([]));
}

#[test]
fn plain_http_takes_an_explicit_choice_and_lasts_a_day() {
    let home = home();
    let listen = free_address();
    let flags = ["--url", "http://desk.test:7823", "--listen", &listen];
    assert!(home.st(&[&["pair", "--json"], &flags[..]].concat()).fails(1).contains("--plain-http"));
    let declined = window(&home, &flags);
    declined.wait_text("Use plain HTTP? [y/N]");
    declined.send("\r");
    assert_eq!(declined.wait_exit(), 1);
    assert!(TcpStream::connect(&listen).is_err());

    let accepted = window(&home, &flags);
    accepted.wait_text("Use plain HTTP? [y/N]");
    accepted.send("y\r");
    let asked = shown_link(&accepted);
    for link in [asked, phone::link_with(&home, &[&flags[..], &["--plain-http"]].concat())] {
        let link = Link { base: format!("http://{listen}").parse().unwrap(), ..link };
        let welcome = Phone::join(&link, "phone").unwrap().welcome;
        assert_eq!(welcome.device.expires.unwrap().since(welcome.now).as_secs().div_ceil(3600), 24);
    }
    assert!(home.st(&["pair"]).fails(1).contains("Notifications need HTTPS"));
}

#[test]
fn the_first_time_it_guides_to_https() {
    let home = home();
    add_tailscale(&home, 0);
    let window = window(&home, &[]);
    assert!(window.wait_text("Choose 1-6 [1]:").contains("HTTPS at box.tail.test"));
    window.send("2\rst.test\r");
    window.wait_text("expected an address such as https://");
    window.send("\x04");
    window.wait_text("nothing was paired");
    assert_eq!(window.wait_exit(), 1);
}

#[test]
fn tailscale_serves_the_port_without_replacing_what_it_already_serves() {
    let home = home();
    let listen = free_address();
    let flags = ["--tailscale", "--listen", &listen];
    add_tailscale(&home, 1);
    assert!(home.st(&[&["pair"], &flags[..]].concat()).fails(1).contains("--operator"));
    assert!(TcpStream::connect(&listen).is_err());

    add_tailscale(&home, 0);
    assert_eq!(phone::link_with(&home, &flags).app.to_string(), "https://box.tail.test:8443/");
    assert_eq!(home.read("served"), format!("serve --bg --https=8443 http://{listen}\n"));
    assert_eq!(home.read("certified"), "cert --cert-file - box.tail.test\n");
}

#[test]
fn tailscale_is_not_believed_until_it_serves_and_a_missing_certificate_is_named() {
    let (home, listen) = (home(), free_address());
    let pair = ["pair", "--json", "--tailscale", "--listen", &listen];
    add_tailscale(&home, 0);
    let https_off = home.write("https-off", "");
    assert!(home.st(&pair).fails(1).contains("turn HTTPS certificates on"));

    std::fs::remove_file(https_off).unwrap();
    home.write("no-certificate", "");
    let ran = home.st(&pair);
    assert!(ran.stderr.contains("no certificate yet"), "{ran:?}");
    assert!(ran.json()["url"].is_string());
}

#[test]
fn a_port_that_another_program_holds_is_never_handed_to_tailscale() {
    let home = home();
    add_tailscale(&home, 0);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = taken.local_addr().unwrap().to_string();
    let message = home.st(&["pair", "--tailscale", "--listen", &listen]).fails(1);
    assert!(message.contains(&listen) && message.contains("--listen"), "{message}");
    assert!(!home.path().join("served").exists());
}

#[test]
fn with_a_certificate_the_machine_serves_https_itself() {
    let home = home();
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    home.write("project/cert.pem", issued.cert.pem());
    home.write("project/key.pem", "not a key");
    let flags = ["--url", "https://localhost:0", "--cert", "cert.pem", "--key", "key.pem"];
    assert!(
        home.st(&[&["pair"], &flags[..]].concat())
            .fails(1)
            .contains("key.pem holds no private key")
    );
    home.write("project/key.pem", issued.signing_key.serialize_pem());
    let link = phone::link_with(&home, &flags);

    let mut roots = RootCertStore::empty();
    roots.add(issued.cert.der().clone()).unwrap();
    let config = ClientConfig::builder_with_provider(st_http::tls::provider());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config.with_no_client_auth()));
    let first = block_on(async {
        let stream = tokio::net::TcpStream::connect(("127.0.0.1", link.base.url().port().unwrap()));
        let stream = connector.connect("localhost".try_into()?, stream.await?).await?;
        let hello = client::hello(&link, "phone", "page");
        Client::connect_over(stream, &link, &Identity::generate()?, &hello).await?.event().await
    });
    assert!(matches!(first.unwrap().0, Event::Welcome { .. }));
}

#[test]
fn a_link_lasts_minutes() {
    let home = home();
    let printed = home.st(&["pair", "--json", "--listen", "127.0.0.1:0"]).json();
    let expires: Timestamp = serde_json::from_value(printed["expires"].clone()).unwrap();
    assert!((300..=600).contains(&expires.since(st_os::clock::wall()).as_secs()));
}

#[test]
fn an_agent_may_not_pair_a_device() {
    let home = home();
    let agent = Puppet::start(&home);
    agent.run("st pair --json --listen 127.0.0.1:0 >said 2>&1");
    assert!(home.read("project/said").contains("may not pair"), "{}", home.read("project/said"));
}

#[test]
fn bad_addresses_are_bad_usage() {
    let home = home();
    for flags in [["--url", "st.test"], ["--url", "https://a.test/#x"], ["--listen", "everywhere"]]
    {
        assert!(home.st(&["pair", flags[0], flags[1]]).fails(2).contains(flags[0]));
    }
}
