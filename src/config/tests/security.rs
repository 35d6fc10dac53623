use hadoop_rpc::security::Protection;

use super::{load, site, toml};
use crate::routing::Job;

const KERBEROS: &str = "[kerberos]\nkeytab = 'gw.keytab'\nprincipal = 'heddle/gw@X.ORG'\n";
const EAST: &str = "[clusters.east]\nresource_managers = ['rm']\n";

#[test]
fn under_kerberos_a_member_is_secured_unless_something_says_that_it_is_not() {
    let yarn = site(&[("rm.hostname", "rm"), ("rm.principal", "rm/_HOST@X.ORG")]);
    let secured = [("hadoop.security.authentication", "Kerberos"), ("hadoop.rpc.protection", "privacy, INTEGRITY")];
    let member = |gateway: &str, keys: &str, core: Option<&[(&str, &str)]>| {
        let (text, core) = (format!("{gateway}[clusters.east]\nhadoop_conf = '.'\n{keys}"), core.map(site));
        let mut files = vec![("heddle.toml", &*text), ("yarn-site.xml", &*yarn)];
        files.extend(core.as_deref().map(|core| ("core-site.xml", core)));
        load(&files, &[]).unwrap().members.remove(0).kerberos
    };

    let found = member(KERBEROS, "", Some(&secured)).unwrap();
    assert_eq!(found.rm_principal.as_deref(), Some("rm/_HOST@X.ORG"));
    assert_eq!(found.rpc_protection, [Protection::Privacy, Protection::Integrity]);
    assert!(found.login.keytab.is_absolute() && !found.assume_do_as);
    let overridden = member(KERBEROS, "rpc_protection = ['privacy']\nassume_do_as = true", Some(&secured)).unwrap();
    assert_eq!((overridden.rpc_protection, overridden.assume_do_as), (vec![Protection::Privacy], true));
    assert!(member(KERBEROS, "", None).is_some());
    assert!(member(KERBEROS, "", Some(&[])).is_none());
    assert!(member(KERBEROS, "authentication = 'simple'", Some(&secured)).is_none());
    assert!(member("", "", Some(&secured)).is_none());
}

#[test]
fn the_accepting_identity_may_differ_and_changes_only_with_a_restart() {
    // Each is loaded from a folder of its own.
    let base = format!("{EAST}{KERBEROS}").replace("gw.keytab", "/gw.keytab");
    let same = toml(&base).unwrap();
    let apart = toml(&format!("{base}accept_keytab = '/rm.keytab'\nrpc_principal = 'rm/gw@X.ORG'")).unwrap();
    let other_rules = toml(&format!("{base}auth_to_local = 'RULE:[1:$1]'")).unwrap();

    let kerberos = apart.kerberos.as_ref().unwrap();
    assert_eq!((&*kerberos.login.principal, &*kerberos.accept.rpc_principal), ("heddle/gw@X.ORG", "rm/gw@X.ORG"));
    assert!(same.needs_restart_for(&apart).is_some());
    assert!(same.needs_restart_for(&toml(EAST).unwrap()).is_some());
    assert_eq!(same.needs_restart_for(&other_rules), None);
}

#[test]
fn settings_that_would_protect_less_than_they_seem_to_are_refused() {
    for (more, complaint) in [
        ("authentication = 'kerberos'", "heddle.toml:1:11: a secured cluster needs [kerberos]"),
        ("rpc_protection = []", "is no protection level"),
        ("[proxy_users.hue]\nhosts = ['*']", "[proxy_users] needs [kerberos]"),
        ("[tls]\nclient_ca = 'ca.pem'", "heddle.toml:3:1: to serve HTTPS"),
        ("[http]\ncors_origins = ['http://j']\npages_origin = 'http://J:80'", "lists http.pages_origin"),
        ("[kerberos]\nkeytab = 'k'\nprincipal = 'heddle/_HOST@X.ORG'", "heddle.toml:5:13: write"),
        (&format!("{KERBEROS}auth_to_local = 'RULE:['"), "heddle.toml:3:1: auth_to_local"),
    ] {
        let error = toml(&format!("{EAST}{more}")).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn beside_a_secured_member_a_plain_one_is_offered_only_by_a_route_that_names_it() {
    let plain = "[clusters.plain]\nresource_managers = ['other']\nauthentication = 'simple'\n";
    let tagged = Job { tags: vec!["heddle.cluster:plain".into()], ..Job::default() };
    for (others, routes, is_offered) in [
        (EAST, "", false),
        (EAST, "[routing]\nallow_tag = true", false),
        (EAST, "[[routes]]\nwhen = { user = 'bob' }\nto = ['plain']", false),
        (EAST, "[[routes]]\nto = ['plain']", true),
        (EAST, "[[routes]]\nfallback = ['plain']", true),
        (EAST, "[[routes]]\nweights = { plain = 2 }", true),
        ("", "", true),
    ] {
        let config = toml(&format!("{KERBEROS}{others}{plain}{routes}")).unwrap();
        let (replayed, _) = config.other_routes("other.toml", routes.as_bytes()).unwrap();

        for rules in [&config.routes, &replayed] {
            assert_eq!(rules.permit(&tagged, &"plain".parse().unwrap()), is_offered, "{others}{routes}");
        }
    }
}
