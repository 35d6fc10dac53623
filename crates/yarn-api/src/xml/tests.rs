use super::{from_json, to_json};

fn content(json: &str) -> String {
    from_json(json, None).unwrap().split_once("?>").unwrap().1.to_owned()
}

#[test]
fn derived_xml_equals_what_an_rm_sent() {
    for (name, root) in [
        ("3.4.2/scheduler", None),
        ("3.4.2-fair/scheduler", None),
        ("3.4.2/label-mappings", Some("labelsToNodesInfo")),
        ("3.4.2/reservation-list", Some("reservationListInfo")),
    ] {
        let derived = from_json(&recordings::rest(&format!("{name}.json")), root).unwrap();
        assert!(derived == recordings::rest(&format!("{name}.xml")), "{name}: {derived}");
    }
}

#[test]
fn a_users_text_stays_text() {
    let json = r#"{"app":{"name":"<b>&\u0001","1 x>":null,"type":"t"}}"#;
    assert_eq!(content(json), "<app><name>&lt;b&gt;&amp;\u{fffd}</name><_1_x_/><type>t</type></app>");
}

#[test]
fn a_queues_type_becomes_an_attribute_wherever_it_stands() {
    assert!(content(r#"{"queue":{"a":1,"type":["leaf","leaf"]}}"#).ends_with(r#"xsi:type="leaf"><a>1</a></queue>"#));
}

#[test]
fn xml_reads_as_loose_json() {
    let json = to_json("<?xml version='1.0'?>\n<a>\n <b>1 &lt; &#50;</b><b><![CDATA[&]]></b> <c/><d></d></a>").unwrap();
    assert_eq!(json.to_string(), r#"{"a":{"b":["1 < 2","&"],"c":null,"d":""}}"#);
}

#[test]
fn entities_deep_nesting_and_cut_documents_are_refused() {
    let deep = "<a>".repeat(100_000);
    for xml in
        ["<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", "<a>&e;</a>", &deep, "<a><b></b>", "<a></b>", "<a/><a/>", "text"]
    {
        assert!(to_json(xml).is_err(), "{:.40}", xml);
    }
}

#[test]
fn a_line_ends_alike_however_the_file_was_saved() {
    let json = to_json("<command>a\r\nb<![CDATA[\r\n]]>&#xd;</command>").unwrap();
    assert_eq!(json.get("command").text(), "a\nb\n\r");
}
