//! Times, quantities, selectors and patches.

use trimtab_sdk::k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use trimtab_sdk::k8s_openapi::jiff::Timestamp;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Quantity, merge_diff};

#[test]
fn times_agree_with_a_calendar_library() {
    // Just under a day, so that every date from 1890 to 2110 is met, at changing times of day.
    for ms in (-2_500_000_000_000..4_500_000_000_000_i64).step_by(86_000_123) {
        let (time, reference) = (Time::from_unix_ms(ms), Timestamp::from_millisecond(ms).unwrap());
        assert_eq!(Time::parse(&reference.to_string()), Some(time));
        assert_eq!(time.to_string(), Timestamp::from_second(ms.div_euclid(1000)).unwrap().to_string());
    }
}

#[test]
fn times_take_offsets_and_long_fractions_and_refuse_nonsense() {
    assert_eq!(Time::parse("1970-01-01T01:30:00.123456+01:30"), Some(Time::from_unix_ms(123)));
    assert_eq!(Time::parse("1969-12-31T23:00:01-01:00"), Some(Time::from_unix_ms(1000)));
    let nonsense = [
        "",
        "2025-02-29T00:00:00Z",
        "2025-00-10T00:00:00Z",
        "2025-01-01T24:00:00Z",
        "2025-01-01T00:00:00",
        "2025-01-01T00:00:00.Z",
        "2025-01-01T00:00:0é",
    ];
    assert_eq!(nonsense.map(Time::parse), [None; 7]);
}

#[test]
fn time_arithmetic_saturates() {
    let end = Time::default() + Duration::MAX;
    assert_eq!((end.unix_ms(), Time::default().since(end)), (i64::MAX, Duration::ZERO));
}

#[test]
fn selectors_match_as_in_kubernetes() {
    let cases = [
        ("In", vec!["1"], [true, false, false]),
        ("NotIn", vec!["1"], [false, true, true]),
        ("Exists", vec![], [true, true, false]),
        ("DoesNotExist", vec![], [false, false, true]),
    ];
    for (operator, values, expected) in cases {
        let written = json!({"matchExpressions": [{"key": "a", "operator": operator, "values": values}]});
        let selector = Selector::try_from(&serde_json::from_value::<LabelSelector>(written).unwrap()).unwrap();
        let matches = |(key, value): (&str, &str)| selector.matches(&Labels::from([(key.into(), value.into())]));
        assert_eq!([("a", "1"), ("a", "2"), ("b", "1")].map(matches), expected, "{operator}");
    }
    let unknown = json!({"matchExpressions": [{"key": "a", "operator": "Near"}]});
    assert!(serde_json::from_value::<Selector>(unknown).is_err());
}

#[test]
fn a_merge_diff_holds_only_what_changed() {
    let current = json!({"same": 1, "gone": 2, "map": {"same": 1, "old": 2}, "list": [1, 2], "unset": null});
    let wanted = json!({"same": 1, "new": {}, "map": {"same": 1}, "list": [1], "none": null});
    assert_eq!(
        merge_diff(&current, &wanted),
        Some(json!({"gone": null, "new": {}, "map": {"old": null}, "list": [1]}))
    );
    assert_eq!(merge_diff(&current, &current), None);
}

#[test]
fn quantities_are_exact_in_every_notation() {
    let read = |text: &str| Quantity::parse(text).unwrap_or_else(|| panic!("{text} is a quantity"));
    for alike in [
        &["1Gi", "1073741824", "1024Mi", "+1073741824000m", "1.073741824G", "1073741824e0", "0.0009765625Ti"][..],
        &["1E", "1e18", "1E+18", "1000P", "001.E"],
        &["0.5", ".5", "500m", "500000u", "5e-1"],
        &["0", "-0", "0Ei", "0e2147483647"],
        &["1n", "0.1n", "1e-2147483648", "0.000000000000000000000000000000000000000000000001Ki"],
        &["8Ei", "9223372036854775807", "99999999999999999999999999999999999999999Ki"],
        &["-1.5Ki", "-1536"],
    ] {
        alike.iter().for_each(|text| assert_eq!(read(text), read(alike[0]), "{text}"));
    }
    // The last two are one and the same as floats.
    let rising = ["-1", "0", "1n", "1G", "1Gi", "9007199254740992", "9007199254740993"].map(read);
    assert!(rising.is_sorted_by(|one, other| one < other));
    assert_eq!(["1500m", "-1500m", "2", "1n"].map(|text| read(text).units()), [2, -2, 2, 1]);
    assert_eq!(["1.5", "100u", "1Ki"].map(|text| read(text).millis()), [1500, 1, 1_024_000]);
    for text in ["", ".", "Gi", "1K", "1gi", "1.2.3", "1e", "1e1.5", "--1", " 1", "1é", "1e30", "1e2147483647"] {
        assert_eq!(Quantity::parse(text), None, "{text}");
    }
}
