//! The form in which a member's refusal reaches the client.

use crate::support::Federation;

#[tokio::test]
async fn the_content_type_fits_the_body() {
    let federation = Federation::start().await;
    let exception = r#"{"RemoteException":{"message":"no"}}"#;
    for (status, body, [as_json, as_xml]) in [
        (400, "Configuration change only supported by MutableConfScheduler.", ["text/plain"; 2]),
        (403, "<html><script>1</script></html>", ["text/plain"; 2]),
        (400, "{queue} is unknown", ["text/plain"; 2]),
        (200, "Configuration format successful.", ["text/plain"; 2]),
        (400, exception, ["application/json", "application/xml"]),
    ] {
        federation.west.answer_with("scheduler-conf/format", status, "application/json", body);
        let route = "/clusters/west/ws/v1/cluster/scheduler-conf/format";

        let (json, xml) = (federation.get(route).await, federation.gateway.get_xml(route).await);

        assert_eq!((json.status, &*json.body), (status, body));
        assert!(json.header("Content-Type").starts_with(as_json), "{json:?}");
        assert!(xml.header("Content-Type").starts_with(as_xml), "{xml:?}");
    }
}
