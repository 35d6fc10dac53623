//! Safe owners of the library's objects.
//!
//! Each handle here is null or came from the library, has one owner, and is released once. The library only reads the
//! inputs that it is lent, keeps no pointer to them, and takes null for each output that is passed as null below.

#![expect(unsafe_code, reason = "calls a C library")]

use std::ffi::{CStr, CString, c_int};
use std::ptr::{null, null_mut};

use super::api::{Api, Buffer, Handle, KeyValue, KeyValueSet, Oid, OidSet, api};
use super::{Cause, Error};

const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// What Windows calls the same mechanism.
const KERBEROS_OF_WINDOWS: &[u8] = b"\x2a\x86\x48\x82\xf7\x12\x01\x02\x02";
const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";

const COMPLETE: u32 = 0;
const CONTINUE_NEEDED: u32 = 1;
const INDEFINITE: u32 = u32::MAX;

mod flag {
    pub const MUTUAL: u32 = 2;
    pub const REPLAY: u32 = 4;
    pub const SEQUENCE: u32 = 8;
    pub const CONFIDENTIAL: u32 = 16;
    pub const INTEGRITY: u32 = 32;
    pub const ANONYMOUS: u32 = 64;
}

#[derive(Clone, Copy, Debug)]
pub enum Mechanism {
    /// As SASL carries it.
    Kerberos,
    /// Kerberos as HTTP carries it.
    Spnego,
}

#[derive(Clone, Copy)]
pub enum Usage {
    Initiate = 1,
    Accept = 2,
}

pub enum Progress {
    Complete,
    Continue,
}

impl Mechanism {
    fn oid(self) -> Oid {
        oid(match self {
            Self::Kerberos => KERBEROS,
            Self::Spnego => SPNEGO,
        })
    }
}

fn oid(bytes: &'static [u8]) -> Oid {
    Oid { length: bytes.len() as u32, elements: bytes.as_ptr() }
}

fn lend(bytes: &[u8]) -> Buffer {
    Buffer { length: bytes.len(), value: bytes.as_ptr() }
}

/// Makes one call. Any other status is an error, also a mere remark such as "this token came out of order".
fn call(function: impl FnOnce(&Api, *mut u32) -> u32) -> Result<Progress, Error> {
    let (api, mut minor) = (api()?, 0);
    match function(api, &raw mut minor) {
        COMPLETE => Ok(Progress::Complete),
        CONTINUE_NEEDED => Ok(Progress::Continue),
        major => Err(Error::from_library(&describe(api, major, minor))),
    }
}

/// The library keeps the details of an error per thread, so this must follow the call at once.
fn describe(api: &Api, major: u32, minor: u32) -> String {
    let words = |status, kind| {
        let mut text = Output::default();
        // SAFETY: all outputs are live, and a null mechanism is allowed.
        unsafe { (api.gss_display_status)(&mut 0, status, kind, null(), &mut 0, &mut text.0) };
        String::from_utf8_lossy(text.bytes()).trim_end_matches('\0').to_owned()
    };
    let specific = (minor != 0).then(|| words(minor, 2));
    specific
        .filter(|words| !["", "Success", "Unknown error"].contains(&words.as_str()))
        .unwrap_or_else(|| words(major, 1))
}

/// A buffer that the library fills.
struct Output(Buffer);

impl Default for Output {
    fn default() -> Self {
        Self(Buffer { length: 0, value: null() })
    }
}

impl Output {
    fn bytes(&self) -> &[u8] {
        if self.0.value.is_null() {
            return &[];
        }
        // SAFETY: the library put `length` bytes there, and they stay until `self` is dropped.
        unsafe { std::slice::from_raw_parts(self.0.value, self.0.length) }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Ok(api) = api() {
            // SAFETY: the buffer is empty or the library's, and is not used again.
            unsafe { (api.gss_release_buffer)(&mut 0, &mut self.0) };
        }
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $release:ident $(, $more:expr)?) => {
        $(#[$doc])*
        pub struct $name(Handle);

        // SAFETY: the library ties no object to a thread. The type is not `Sync`, so only one thread uses it at a time.
        unsafe impl Send for $name {}

        impl Default for $name {
            fn default() -> Self {
                Self(null_mut())
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if !self.0.is_null() && let Ok(api) = api() {
                    // SAFETY: the handle is the library's, and is not used again.
                    unsafe { (api.$release)(&mut 0, &mut self.0 $(, $more)?) };
                }
            }
        }
    };
}

handle!(Name, gss_release_name);
handle!(Credential, gss_release_cred);
handle!(
    /// The keys and counters that two sides share after a login.
    Context,
    gss_delete_sec_context,
    null_mut()
);

impl Name {
    pub fn principal(text: &str) -> Result<Self, Error> {
        let mut name = Self::default();
        // SAFETY: the text and the OID outlive the call.
        call(|api, minor| unsafe {
            (api.gss_import_name)(minor, &lend(text.as_bytes()), &oid(PRINCIPAL_NAME), &mut name.0)
        })?;
        Ok(name)
    }

    /// Its text, in the default realm if it named none.
    pub fn with_realm(&self) -> Result<String, Error> {
        let mut full = Self::default();
        // SAFETY: the name and the OID outlive the call.
        call(|api, minor| unsafe { (api.gss_canonicalize_name)(minor, self.0, &oid(KERBEROS), &mut full.0) })?;
        full.text()
    }

    fn text(&self) -> Result<String, Error> {
        let mut text = Output::default();
        // SAFETY: the name outlives the call, which refuses a null one.
        call(|api, minor| unsafe { (api.gss_display_name)(minor, self.0, &mut text.0, null_mut()) })?;
        // A lossy reading could make two principals one.
        String::from_utf8(text.bytes().to_vec()).map_err(|_| Error::new(Cause::Other, "the principal is not UTF-8"))
    }
}

impl Credential {
    pub fn acquire(
        name: Option<&Name>,
        usage: Usage,
        mechanisms: &[Mechanism],
        store: &[(&CStr, CString)],
    ) -> Result<Self, Error> {
        let oids: Vec<_> = mechanisms.iter().map(|mechanism| mechanism.oid()).collect();
        let pairs: Vec<_> =
            store.iter().map(|(key, value)| KeyValue { key: key.as_ptr(), value: value.as_ptr() }).collect();
        let mechanisms = OidSet { count: oids.len(), elements: oids.as_ptr() };
        let store = KeyValueSet { count: pairs.len() as u32, elements: pairs.as_ptr() };
        let (name, usage, mut credential) = (name.map_or(null_mut(), |name| name.0), usage as c_int, Self::default());
        // SAFETY: both sets count the vectors above, which outlive the call, as do the strings that they point to.
        call(|api, minor| unsafe {
            let acquired = &mut credential.0;
            (api.gss_acquire_cred_from)(
                minor,
                name,
                INDEFINITE,
                &mechanisms,
                usage,
                &store,
                acquired,
                null_mut(),
                null_mut(),
            )
        })?;
        Ok(credential)
    }
}

impl Context {
    /// One step of the client's side. Returns the token to send.
    pub(super) fn initiate(
        &mut self,
        credential: &Credential,
        server: &Name,
        mechanism: Mechanism,
        input: &[u8],
    ) -> Result<(Vec<u8>, Progress), Error> {
        let flags = flag::MUTUAL | flag::REPLAY | flag::SEQUENCE | flag::CONFIDENTIAL | flag::INTEGRITY;
        let mut output = Output::default();
        // SAFETY: all inputs outlive the call. The library makes the context if it is null, and nulls it if it frees it.
        let progress = call(|api, minor| unsafe {
            (api.gss_init_sec_context)(
                minor,
                credential.0,
                &mut self.0,
                server.0,
                &mechanism.oid(),
                flags,
                INDEFINITE,
                null(),
                &lend(input),
                null_mut(),
                &mut output.0,
                null_mut(),
                null_mut(),
            )
        })?;
        Ok((output.bytes().to_vec(), progress))
    }

    /// The whole of the server's side. Returns the client's principal and the token to send.
    pub(super) fn accept(credential: &Credential, input: &[u8]) -> Result<(Self, String, Vec<u8>), Error> {
        let (mut context, mut client, mut output) = (Self::default(), Name::default(), Output::default());
        let (mut mechanism, mut flags) = (null::<Oid>(), 0);
        // SAFETY: all inputs outlive the call, and each output has an owner that releases it.
        let progress = call(|api, minor| unsafe {
            (api.gss_accept_sec_context)(
                minor,
                &mut context.0,
                credential.0,
                &lend(input),
                null(),
                &mut client.0,
                &mut mechanism,
                &mut output.0,
                &mut flags,
                null_mut(),
                null_mut(),
            )
        })?;
        let is_kerberos = || {
            // SAFETY: after a complete login this is null, or an OID that lives at least as long as the context.
            let used =
                unsafe { mechanism.as_ref().map(|oid| std::slice::from_raw_parts(oid.elements, oid.length as usize)) };
            matches!(used, Some(KERBEROS | KERBEROS_OF_WINDOWS))
        };
        // SPNEGO would settle for any mechanism that is installed, such as NTLM.
        if matches!(progress, Progress::Continue) || !is_kerberos() || flags & flag::ANONYMOUS != 0 {
            return Err(Error::new(Cause::Other, "the token is not the Kerberos ticket of a named principal"));
        }
        Ok((context, client.text()?, output.bytes().to_vec()))
    }

    /// Signs, and encrypts if asked to. It does not block.
    pub fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<Vec<u8>, Error> {
        let (mut output, mut encrypted) = (Output::default(), 0);
        // SAFETY: the context is used by nothing else, and the message outlives the call.
        call(|api, minor| unsafe {
            (api.gss_wrap)(minor, self.0, encrypt.into(), 0, &lend(message), &mut encrypted, &mut output.0)
        })?;
        require_encryption(encrypt, encrypted).map(|()| output.bytes().to_vec())
    }

    /// Refuses a token that is altered, repeated, out of order, or in the clear when it must not be.
    pub fn unwrap(&mut self, token: &[u8], must_be_encrypted: bool) -> Result<Vec<u8>, Error> {
        let (mut output, mut encrypted) = (Output::default(), 0);
        // SAFETY: the context is used by nothing else, and the token outlives the call.
        call(|api, minor| unsafe {
            (api.gss_unwrap)(minor, self.0, &lend(token), &mut output.0, &mut encrypted, null_mut())
        })?;
        require_encryption(must_be_encrypted, encrypted).map(|()| output.bytes().to_vec())
    }
}

fn require_encryption(wanted: bool, encrypted: c_int) -> Result<(), Error> {
    if wanted && encrypted == 0 { Err(Error::new(Cause::Other, "a message is not encrypted")) } else { Ok(()) }
}
