//! A principal on the first line, and `auth_to_local` rules on the others.

use hadoop_rpc::security::NameRules;

const REALM: &str = "LAB.TEST";

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (principal, rules) = text.split_once('\n').unwrap_or((&text, ""));
    let short_name = |rules: &str| NameRules::parse(rules, REALM).map(|rules| rules.short_name(principal).ok());

    let by_default = short_name("DEFAULT").expect("the default rule is refused");
    if let Some(name) = &by_default {
        assert_eq!(principal.split(['/', '@']).next(), Some(name.as_str()));
        assert!(name == principal || principal.split_once('@').is_some_and(|(_, realm)| realm == REALM));
    }
    // The default rule, spelled out.
    let spelled = r"RULE:[1:$1@$0](.*@LAB\.TEST)s/@.*// RULE:[2:$1@$0](.*@LAB\.TEST)s/@.*//";
    assert_eq!(short_name(spelled), Ok(by_default.clone()));

    let Ok(short) = short_name(rules) else { return };
    if let Some(name) = &short {
        assert!(!name.is_empty() && !name.contains(|letter: char| "/@".contains(letter) || letter.is_control()));
    }
    // The first rule that matches decides, even if its result is no name.
    let extended = short_name(&format!("RULE:[3:$1] {rules} DEFAULT")).expect("rules do not compose");
    assert!(extended == short || (short.is_none() && extended == by_default), "{short:?} became {extended:?}");
}
