//! A phone, directly and through a relay.

use st_testkit::{Home, free_address};

use crate::phone::{self, DONE, Phone};
use crate::puppet;
use crate::push_service::{PushService, bodies};

#[test]
fn a_phone_pairs_is_pushed_a_prompt_and_sees_and_types_in_a_terminal() {
    let home = Home::new();
    home.set_env("ST_PUSH_LOOPBACK", "1");
    home.set_env("ST_NOTIFY_HOLD", "0");
    let mut phone = Phone::pair(&home);
    let service = PushService::of(&mut phone);
    let terminal = puppet::start(&home, "claude");
    phone.view(&terminal);
    assert_eq!(phone.press(&terminal, b"afar\r"), DONE);
    phone.wait_output("<afar>");
    puppet::ask_permission(&home, "cargo publish");
    assert_eq!(bodies(&service.wait(1)), ["Bash: cargo publish"]);
}

#[test]
fn a_phone_reaches_the_machine_through_a_relay() {
    let (home, server, address) = (Home::new(), Home::new(), free_address());
    let mut relay = server.command(server.bin().join("st.exe"));
    let mut relay = relay.args(["relay", "serve", "--listen", &address]).spawn().unwrap();
    st_testkit::wait_until("the relay", || std::net::TcpStream::connect(&address).is_ok());
    home.st(&["relay", "use", &format!("http://{address}")]).ok();
    let terminal = puppet::start(&home, "tool");
    let mut phone = Phone::join(&phone::link_with(&home, &[]), "phone").unwrap();
    phone.view(&terminal);
    phone.wait_output("puppet");
    relay.kill().and_then(|()| relay.wait()).unwrap();
}
