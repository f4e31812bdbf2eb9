use super::*;

const SECRET: &str = "ada@example.com";
const ORDER: &str =
    r#"{"id": 73314510714175489, "customer": {"name": "Ad\u00e1", "email": "ada@example.com"}, "sum": 1.10}"#;

fn raw(key: Option<&str>, value: Option<&str>, headers: &[(&str, &str)]) -> Raw {
    let bytes = |text: &str| text.as_bytes().to_vec();
    let headers = headers.iter().map(|(name, value)| (bytes(name), Some(bytes(value)))).collect();
    Raw { body: Body { key: key.map(bytes), value: value.map(bytes), headers }, ..Raw::default() }
}

/// Whether it matches, and how it is shown, on `topic`. Only `orders` has a mask.
fn look(topic: &str, raw: &Raw, search: Search) -> Result<(bool, String), String> {
    let masks = [("orders".into(), vec!["customer.email".into()])].into();
    let mut lens = Lens::new(topic, &masks, &search, Box::new(|_| Err("The registry is down.".into())))?;
    Ok((lens.matches(raw)?, serde_json::to_string(&lens.show(raw)).unwrap()))
}

fn filter(source: &str) -> Search {
    Search { filter: Some(source.into()), ..Search::default() }
}

fn contains(text: &str) -> Search {
    Search { contains: Some(text.into()), ..Search::default() }
}

#[test]
fn filters_see_exact_numbers_and_searches_see_through_escapes() {
    let order = raw(Some("o-1"), Some(ORDER), &[("via", "web"), ("via", "app")]);
    let matches = |search| look("open", &order, search).map(|(matches, _)| matches);
    for (source, expected) in [
        ("value.id == 73314510714175489", true),
        ("value.id == 73314510714175488", false),
        ("value.sum > 1 && value.customer.name == 'Adá'", true),
        ("value['customer'].exists(name, name == 'email') && size(value) == 3", true),
        ("has(value.sum) && !has(value.tax)", true),
        ("key.matches('^o-') && headers.via == 'app'", true),
        ("value.missing == 1", false),
    ] {
        assert_eq!(matches(filter(source)), Ok(expected), "{source}");
    }
    for (source, words) in [
        ("value.id =", "column"),
        ("status == 'x'", "knows only"),
        ("value.id", "true or false"),
        ("key.has_x()", "no function"),
    ] {
        assert!(matches(filter(source)).unwrap_err().contains(words), "{source}");
    }
    assert_eq!(
        [matches(contains("Adá")), matches(contains("web")), matches(contains("ADA"))],
        [Ok(true), Ok(true), Ok(false)]
    );
}

#[test]
fn a_masked_value_is_neither_shown_nor_matched_wherever_it_is() {
    let (framed, wrapped) = (format!("\0\0\0\0\x01{ORDER}"), format!(r#"{{"payload": {}}}"#, json::quoted(ORDER)));
    let deep = "[".repeat(100) + ORDER + &"]".repeat(100);
    let cases = [
        raw(Some(SECRET), Some(ORDER), &[("to", "Ada <ada@example.com>"), (SECRET, "")]),
        raw(Some(SECRET), None, &[("to", SECRET)]),
        raw(Some(r#"{"email": "ada@example.com"}"#), None, &[("X-Customer-Email", SECRET), ("context", ORDER)]),
        raw(Some("email=ada@example.com"), Some("{}"), &[("kafka_dlt-exception-message", SECRET)]),
        raw(Some(SECRET), Some(&ORDER[..ORDER.len() - 1]), &[]),
        raw(None, Some(SECRET), &[]),
        raw(None, Some(&framed), &[]),
        raw(None, Some(&wrapped), &[]),
        raw(None, Some(&deep), &[]),
        raw(None, Some(r#"{"note": "Mail ada@example.com", "Customer": [{"\u0065mail": ["ada@example.com"]}]}"#), &[]),
        raw(
            None,
            Some(r#"{"customer.email": "ada@example.com", "customer": {"email": "x", "email": "ada@example.com"}}"#),
            &[],
        ),
    ];
    let searches = || {
        let anywhere =
            "[key, value, headers].exists(part, part == 'ada@example.com') || value.customer.email.startsWith('a')";
        [contains("ada@"), filter(anywhere), Search { key: Some(SECRET.into()), ..Search::default() }]
    };
    for (n, mut case) in cases.into_iter().enumerate() {
        assert!(look("open", &case, contains("ada@")).unwrap().0, "case {n} holds the secret");
        for topic in ["orders", "orders-dlq"] {
            for search in searches() {
                let (matches, shown) = look(topic, &case, search).unwrap();
                assert!(!matches && !shown.contains("ada@") && !shown.contains("AAAA"), "case {n} on {topic}: {shown}");
            }
            case.body.headers.push((b"__streams.errors.topic".into(), Some(b"orders".into())));
        }
    }
}

#[test]
fn skipping_values_that_lack_a_filters_text_changes_no_verdict() {
    let values = [
        r#"{"a": {"b": "no"}, "n": 1}"#,
        r#"{"a": {"b": "yes"}, "n": 2}"#,
        r#"{"a": {"b": "y\u0065s"}, "n": 1}"#,
        r#"{"a": {"b": "no"}, "n": 2}"#,
    ];
    for (source, expected) in [
        ("value.a.b == 'yes'", [false, true, true, false]),
        ("value.n == 1 && value.a.b.startsWith('ye')", [false, false, true, false]),
        ("value.n == 2 || value.a.b == 'yes'", [false, true, true, true]),
        ("!(value.a.b == 'yes')", [true, false, false, true]),
        ("value.a.b + 'w' == 'now'", [true, false, false, true]),
    ] {
        let (masks, search) = (BTreeMap::new(), filter(source));
        let mut lens = Lens::new("open", &masks, &search, Box::new(|_| Err(String::new()))).unwrap();
        assert_eq!(values.map(|value| lens.matches(&raw(None, Some(value), &[])).unwrap()), expected, "{source}");
    }
}

#[test]
fn a_masked_value_of_three_characters_is_hidden_where_a_field_repeats_it() {
    let message = raw(None, Some(r#"{"customer": {"email": "a@b"}, "copy": "a@b"}"#), &[]);
    assert!(!look("orders", &message, Search::default()).unwrap().1.contains("a@b"));
}

#[test]
fn all_else_stays_as_it_was() {
    let (matches, shown) = look("orders", &raw(Some("o-1"), Some(ORDER), &[("via", "web")]), contains("o-1")).unwrap();
    let shown: serde_json::Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(
        shown["value"]["text"],
        r#"{"id":73314510714175489,"customer":{"name":"Ad\u00e1","email":"***"},"sum":1.10}"#
    );
    assert!(matches && shown["key"]["text"] == "o-1" && shown["headers"][0]["value"]["text"] == "web");
}

#[test]
fn connects_own_records_are_neither_shown_nor_searched() {
    let config = format!(r#"{{"properties":{{"pin":"{SECRET}"}}}}"#);
    let status = format!(r#"{{"state":"FAILED","trace":"{SECRET}"}}"#);
    for (key, value, is_shown) in [
        ("connector-a", &config, false),
        ("task-a-0", &config, false),
        ("status-task-a-0", &status, false),
        ("task-7", &ORDER.to_string(), true),
        ("house-7", &config, true),
    ] {
        let (found, shown) = look("open", &raw(Some(key), Some(value), &[]), contains(SECRET)).unwrap();
        assert_eq!((found, shown.contains(SECRET)), (is_shown, is_shown), "{key}");
    }
}
