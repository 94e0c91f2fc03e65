use super::*;

const START: Timestamp = Timestamp(0);

fn invite(paired: &mut Paired, app: &str, name: &str) -> Pair {
    let route = Route { base: app.parse().unwrap(), app: app.parse().unwrap(), listen: None };
    Pair { secret: paired.invite(route, Access::default(), START).unwrap().1, name: name.into() }
}

#[test]
fn a_secret_works_once_but_its_device_may_retry() {
    let mut paired = Paired::default();
    let pair = invite(&mut paired, "https://a.example", "phone");
    assert!(!serde_json::to_string(&paired).unwrap().contains(&pair.secret));
    assert_eq!(paired.admit(&[1; 32], None, START), Err(Refusal::NotPaired));
    let device = paired.admit(&[1; 32], Some(&pair), START).unwrap();
    assert_eq!(paired.admit(&[2; 32], Some(&pair), START), Err(Refusal::BadSecret));
    assert_eq!(paired.admit(&[1; 32], Some(&pair), START), Ok(device));
}

#[test]
fn a_secret_expires_after_ten_minutes() {
    let mut paired = Paired::default();
    let pair = invite(&mut paired, "https://a.example", "phone");
    assert_eq!(paired.admit(&[1; 32], Some(&pair), Timestamp(600_000)), Err(Refusal::BadSecret));
    assert_eq!(paired.routes().count(), 0);
}

#[test]
fn a_plain_http_pairing_lasts_a_day_and_is_not_remembered() {
    let mut paired = Paired::default();
    let pair = invite(&mut paired, "http://192.168.1.2", "phone");
    paired.admit(&[1; 32], Some(&pair), START).unwrap();
    assert_eq!(paired.usual_route, None);
    assert!(paired.admit(&[1; 32], None, Timestamp(86_399_999)).is_ok());
    assert_eq!(paired.admit(&[1; 32], None, Timestamp(86_400_000)), Err(Refusal::NotPaired));
}

#[test]
fn a_device_cannot_hide_behind_its_name() {
    let mut paired = Paired::default();
    let mut join = |key: u8, name: &str| {
        let pair = invite(&mut paired, "https://a.example", name);
        paired.admit(&[key; 32], Some(&pair), START).unwrap()
    };
    let first = join(1, "a\x1b[2J\nb");
    let _ = (join(2, &first.id), join(3, "twin"), join(4, "twin"));
    assert_eq!(first.name, r"a\u{1b}[2J⏎b");
    assert_eq!(paired.find(&first.id).unwrap(), &first);
    assert!(paired.find("twin").unwrap_err().to_string().contains("give its id"));
    assert!(paired.find("").is_err());
}

#[test]
fn the_route_of_an_expired_link_stays_open_for_an_hour() {
    let mut paired = Paired::default();
    invite(&mut paired, "https://a.example", "phone");
    paired.drop_expired(Timestamp(600_000));
    assert!(paired.allows_origin(Some("https://a.example")));
    assert_eq!(paired.next_expiry(), Some(Timestamp(4_200_000)));
    paired.drop_expired(Timestamp(4_200_000));
    assert_eq!(paired, Paired::default());
}

#[test]
fn the_route_of_a_revoked_device_admits_nobody_and_lasts_until_it_has_heard_or_a_week() {
    let mut paired = Paired::default();
    for key in [1, 2] {
        let pair = invite(&mut paired, "https://a.example", "phone");
        let device = paired.admit(&[key; 32], Some(&pair), START).unwrap();
        paired.revoke(&device.id, START);
        assert_eq!(paired.admit(&[key; 32], None, START), Err(Refusal::NotPaired));
        assert_eq!(paired.admit(&[key; 32], Some(&pair), START), Err(Refusal::BadSecret));
    }
    paired.ended.forget_device(&[1; 32]);
    paired.drop_expired(Timestamp(7 * 86_400_000 - 1));
    assert_eq!(paired.open_routes().count(), 1);
    paired.drop_expired(Timestamp(7 * 86_400_000));
    assert_eq!(paired.open_routes().count(), 0);
}
