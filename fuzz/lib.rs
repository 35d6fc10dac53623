//! The product's parsers and the checks of `src/fuzzing`, without the servers, stores and TLS around them.

#![expect(dead_code, unused_imports, reason = "the code that uses the rest of these modules is left out")]

pub use product::fuzzing;
use product::{capacity, ipc, model, security, wire};

#[path = "../src"]
mod product {
    pub mod capacity;
    pub mod fuzzing;
    pub mod model;

    pub mod ipc {
        mod channel;
        mod frame;
        mod handshake;
        mod refusal;

        pub mod readers {
            pub use super::frame::{Frame, Messages};
            pub use super::handshake::{believe, read_context, waive_login};
        }
    }

    pub mod security {
        pub mod kerberos;
        mod names;
        mod protection;
        pub mod sasl;
        pub mod token;

        pub use names::NameRules;
        pub use protection::Protection;
    }

    pub mod wire {
        pub mod http;
        pub mod json;
        pub mod properties;
        pub mod proto;
        pub mod rest;
        pub mod text;
        pub mod xml;
    }
}
