//! HTTPS towards callers and members. A gateway with a certificate stands in for an RM with one.

use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Certificate, Client, Identity};
use tempfile::TempDir;

use crate::support::{Federation, Gateway, cluster, get, heddle, send, until};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
}

impl Authority {
    /// Its folder has `ca.pem`, and a certificate for loopback with its key in `leaf.pem`.
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let authority = Self { issuer, folder: tempfile::tempdir().unwrap() };
        std::fs::write(authority.file("ca.pem"), authority.issuer.pem()).unwrap();
        std::fs::write(authority.file("leaf.pem"), authority.issue()).unwrap();
        authority
    }

    fn issue(&self) -> String {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &self.issuer);
        certificate.unwrap().pem() + &key.serialize_pem()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A `[tls]` section, to which keys may be added.
    pub fn section(&self) -> String {
        format!("[tls]\ncertificate = {0:?}\nkey = {0:?}\n", self.file("leaf.pem"))
    }

    /// A client that trusts this authority alone, and has a certificate from `certified_by`.
    fn client(&self, certified_by: Option<&Self>) -> Client {
        let trusted = Certificate::from_pem(self.issuer.pem().as_bytes()).unwrap();
        let builder = Client::builder().no_proxy().tls_certs_only([trusted]).pool_max_idle_per_host(0);
        let identity = certified_by.map(|authority| Identity::from_pem(authority.issue().as_bytes()).unwrap());
        identity.into_iter().fold(builder, reqwest::ClientBuilder::identity).build().unwrap()
    }
}

fn https(gateway: &Gateway, path: &str) -> String {
    gateway.url(path).replace("http:", "https:")
}

#[tokio::test]
async fn the_port_speaks_only_https_and_its_cookie_is_secure() {
    let authority = Authority::new("ours");
    let gateway = Federation::with(&authority.section()).await;

    let answer = send(authority.client(None).get(https(&gateway.gateway, "metrics?user.name=alice"))).await;

    assert_eq!(answer.json()["clusterMetrics"]["totalNodes"], 2);
    assert!(answer.header("Set-Cookie").ends_with("; Secure; HttpOnly"));
    let plain = get(&gateway.gateway.url("metrics")).await;
    assert_eq!((plain.status, plain.body.as_str()), (400, "This port speaks only HTTPS.\n"));
}

#[tokio::test]
async fn with_a_client_ca_only_its_certificates_get_in() {
    let (ours, other) = (Authority::new("ours"), Authority::new("other"));
    let federation = Federation::with(&format!("{}client_ca = {:?}", ours.section(), ours.file("ca.pem"))).await;

    for (certified_by, gets_in) in [(Some(&ours), true), (Some(&other), false), (None, false)] {
        let answer = ours.client(certified_by).get(https(&federation.gateway, "metrics")).send().await;
        assert_eq!(answer.is_ok(), gets_in, "{answer:?}");
    }
}

#[tokio::test]
async fn a_new_certificate_is_served_without_a_restart_and_a_broken_one_is_not() {
    let (old, new) = (Authority::new("old"), Authority::new("new"));
    let federation = Federation::with(&old.section()).await;
    let is_served_by = async |authority: &Authority| {
        authority.client(None).get(https(&federation.gateway, "/healthz")).send().await.ok().map(drop)
    };

    std::fs::write(old.file("leaf.pem"), &new.issue()[..200]).unwrap();
    federation.gateway.process.await_output("the old certificates stay in force").await;
    assert!(is_served_by(&old).await.is_some());

    std::fs::write(old.file("leaf.pem"), new.issue()).unwrap();
    until("the new certificate is served", async || is_served_by(&new).await).await;
    assert!(is_served_by(&old).await.is_none());
}

#[tokio::test]
async fn a_member_is_reached_once_its_authority_is_trusted_and_with_a_client_certificate() {
    let (theirs, ours) = (Authority::new("theirs"), Authority::new("ours"));
    let member = Federation::with(&format!("{}client_ca = {:?}", theirs.section(), ours.file("ca.pem"))).await;
    let trusted = ours.file("trusted.pem");
    std::fs::copy(ours.file("ca.pem"), &trusted).unwrap();
    let table = cluster("far", &[https(&member.gateway, "/")]);
    let gateway = Gateway::start(&format!("{table}ca = {trusted:?}\n{}", ours.section())).await;
    let metrics = async || send(ours.client(None).get(https(&gateway, "metrics"))).await;

    metrics().await.assert_retriable();
    let (code, report) = heddle(gateway.folder.path(), &["check", "--config", "heddle.toml"]).await;
    assert!(code == 1 && report.contains("its certificate is not trusted"), "{report}");

    std::fs::copy(theirs.file("ca.pem"), &trusted).unwrap();
    until("the member answers", async || (metrics().await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn a_command_takes_a_private_authority_and_a_client_certificate() {
    let authority = Authority::new("ours");
    let federation =
        Federation::with(&format!("{}client_ca = {:?}", authority.section(), authority.file("ca.pem"))).await;
    let url = https(&federation.gateway, "/");
    let list = async |flags: &[&str]| {
        heddle(authority.folder.path(), &[&["cluster", "list", "--url", &url], flags].concat()).await
    };

    let (code, output) = list(&["--ca", "ca.pem", "--certificate", "leaf.pem"]).await;
    assert!(code == 0 && output.contains("west"), "{output}");
    assert_eq!(list(&["--ca", "ca.pem"]).await.0, 1);
    assert_eq!(list(&["--certificate", "leaf.pem"]).await.0, 1);
}

#[tokio::test]
async fn unusable_files_stop_the_start_and_are_named_but_never_quoted() {
    let authority = Authority::new("ours");
    let stray = KeyPair::generate().unwrap().serialize_pem();
    std::fs::write(authority.file("stray.key"), &stray).unwrap();
    std::fs::write(authority.file("cut.key"), &stray[..120]).unwrap();

    for (certificate, key, complaint) in [
        ("absent.pem", "leaf.pem", "absent.pem: cannot be read"),
        ("stray.key", "leaf.pem", "stray.key: it holds no certificate"),
        ("leaf.pem", "cut.key", "cut.key: it holds no unencrypted private key"),
        ("leaf.pem", "stray.key", "stray.key: it is no usable key"),
    ] {
        let table = cluster("east", &["http://127.0.0.1:1".to_owned()]);
        let config = format!("{table}[tls]\ncertificate = {certificate:?}\nkey = {key:?}");
        std::fs::write(authority.file("heddle.toml"), config).unwrap();

        let (code, output) = heddle(authority.folder.path(), Gateway::ARGUMENTS).await;

        assert!(code == 1 && output.contains(complaint), "{output}");
        assert!(!output.contains(stray.lines().nth(1).unwrap()));
    }
}
