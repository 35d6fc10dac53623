use super::*;

fn document(body: &str) -> String {
    format!("<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>{body}</configuration>")
}

/// Loads `conf/site.xml` from among `files`, and lists it as `name=value@file:line`.
fn load(files: &[(&str, String)]) -> Result<Vec<String>, String> {
    let read = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, text)| text.clone().into_bytes()).ok_or_else(|| io::ErrorKind::NotFound.into())
    };
    let mut properties = Properties::default();
    properties.add_file(Path::new("conf/site.xml"), &read).map_err(|error| error.to_string())?;
    Ok(properties.iter().map(|p| format!("{}={}@{}:{}", p.name, p.value, p.file, p.line)).collect())
}

fn expanded(pairs: &[(&str, &str)]) -> Result<String, String> {
    let body: String = pairs.iter().map(|(name, value)| format!("<property name='{name}' value='{value}'/>")).collect();
    let environment = |name: &str| [("SET", "yes"), ("EMPTY", "")].iter().find(|v| v.0 == name).map(|v| v.1.into());
    let mut properties = Properties::default();
    properties.add_file("site.xml".as_ref(), &|_| Ok(document(&body).into_bytes())).unwrap();
    properties.value("it", &environment).map(Option::unwrap).map_err(|error| error.to_string())
}

#[test]
fn reads_elements_attributes_cdata_and_entities_with_their_lines() {
    let body = "\r\n<!-- <property name='no' value='no'/> -->\r\n<property>\r\n<name> a </name>\
        <value> x&amp;<!-- -->&#65;<![CDATA[<y>]]></value><description>a <b>word</b></description></property>\r\n\
        <property name='b' value='1 &lt; 2'/>";

    let loaded = load(&[("conf/site.xml", document(body))]).unwrap();

    assert_eq!(loaded, ["a= x&A<y>@conf/site.xml:4", "b=1 < 2@conf/site.xml:5"]);
}

#[test]
fn a_later_value_wins_unless_it_is_empty_or_the_first_is_final() {
    let body = "<property name='a' value='1'/><property name='a' value='2'/><property name='a'><value/></property>\
        <property name='b' value='1'><final>true</final></property><property name='b' value='2'/>";

    assert_eq!(load(&[("conf/site.xml", document(body))]).unwrap(), ["a=2@conf/site.xml:1", "b=1@conf/site.xml:1"]);
}

#[test]
fn a_property_that_holds_another_still_has_a_line() {
    let body = "\n<property><name><property/>a</name><value>1</value></property>";

    assert_eq!(load(&[("conf/site.xml", document(body))]).unwrap(), ["a=1@conf/site.xml:2"]);
}

#[test]
fn a_fallback_counts_only_when_its_include_is_missing() {
    let site = document(
        "<xi:include href='more.xml'><xi:fallback><property name='a' value='spare'/></xi:fallback></xi:include>\
         <property name='b' value='own'/>",
    );
    let files = [("conf/site.xml", site), ("conf/more.xml", document("<property name='a' value='more'/>"))];

    assert_eq!(load(&files).unwrap(), ["a=more@conf/more.xml:1", "b=own@conf/site.xml:1"]);
    assert_eq!(load(&files[..1]).unwrap(), ["a=spare@conf/site.xml:1", "b=own@conf/site.xml:1"]);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    let entity = "<!DOCTYPE configuration [<!ENTITY x 'y'>]>\n<configuration>&x;</configuration>";
    for (text, expected) in [
        (String::new(), "site.xml:1: there is no <configuration>"),
        ("<html/>".into(), "site.xml:1: a Hadoop configuration starts with"),
        ("<configuration>\n<property>".into(), "site.xml:2: the file ends before"),
        (document("\n\n<name></value>"), "site.xml:3: this is not well-formed XML"),
        (document("") + "\n<property/>", "site.xml:2: this is not well-formed XML: only comments may"),
        (entity.into(), "site.xml:1: Heddle expands no entity"),
        (document("\n&nbsp;"), "site.xml:2: this is not well-formed XML: &nbsp; is not one"),
        (document("\n<xi:include href='gone.xml'/>"), "site.xml:2: cannot include \"gone.xml\""),
        (document("<xi:include href='site.xml'/>"), "include itself"),
        (document(&("<a>".repeat(100_000) + &"</a>".repeat(100_000))), "levels deep"),
    ] {
        let error = load(&[("conf/site.xml", text)]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn references_expand_from_properties_and_the_environment() {
    for (value, expected) in [
        ("${host}:8088", "rm1:8088"),
        ("${address.${host}}", "inner"),
        ("${env.SET} ${env.GONE:-d} ${env.EMPTY:-d} (${env.EMPTY-d})", "yes d d ()"),
        ("${host} ${unknown} ${host}", "rm1 ${unknown} ${host}"),
        ("${it}", "${it}"),
    ] {
        assert_eq!(expanded(&[("it", value), ("host", "rm1"), ("address.rm1", "inner")]).unwrap(), expected);
    }
}

#[test]
fn expansion_is_bounded() {
    assert!(expanded(&[("it", "${a}"), ("a", "${it}")]).unwrap_err().contains("circle"));
    assert!(expanded(&[("it", "${a}${a}"), ("a", &"x".repeat(600_000))]).unwrap_err().contains("bytes"));
}
