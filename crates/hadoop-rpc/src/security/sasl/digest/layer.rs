//! A wrapped message is the message, any padding and a MAC, which are encrypted together, and then its number.

use cbc::cipher::{Array, BlockModeDecrypt, BlockModeEncrypt, KeyIvInit, StreamCipher};
use des::TdesEde2;
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use rc4::Rc4;
use subtle::ConstantTimeEq;

use crate::security::sasl::{Error, Layer};

const MAC: usize = 10;
const BLOCK: usize = 8;
const VERSION: [u8; 2] = [0, 1];

#[derive(Clone, Copy)]
pub enum Cipher {
    None,
    TripleDes,
    Rc4,
}

#[derive(Clone, Copy)]
pub enum Side {
    Client,
    Server,
}

pub struct DigestLayer {
    outgoing: Direction<cbc::Encryptor<TdesEde2>>,
    incoming: Direction<cbc::Decryptor<TdesEde2>>,
}

struct Direction<Chain> {
    signer: Hmac<Md5>,
    /// It runs on from one message to the next.
    cipher: Running<Chain>,
    count: u32,
}

enum Running<Chain> {
    None,
    TripleDes(Box<Chain>),
    Rc4(Box<Rc4>),
}

impl DigestLayer {
    pub fn new(session: &[u8; 16], cipher: Cipher, side: Side) -> Result<Self, Error> {
        let (outgoing, incoming) = match side {
            Side::Client => ("client-to-server", "server-to-client"),
            Side::Server => ("server-to-client", "client-to-server"),
        };
        Ok(Self {
            outgoing: Direction::new(session, cipher, outgoing)?,
            incoming: Direction::new(session, cipher, incoming)?,
        })
    }
}

impl<Chain: KeyIvInit> Direction<Chain> {
    fn new(session: &[u8; 16], cipher: Cipher, way: &str) -> Result<Self, Error> {
        let derive = |label: String| Md5::new_with_prefix(session).chain_update(label).finalize();
        let signing = derive(format!("Digest session key to {way} signing key magic constant"));
        let sealing = derive(format!("Digest H(A1) to {way} sealing key magic constant"));
        let unfit = |_| Error::violation("a key does not fit its cipher");
        let cipher = match cipher {
            Cipher::None => Running::None,
            Cipher::TripleDes => {
                let chain = Chain::new_from_slices(&des_keys(sealing.into()), &sealing[BLOCK..]);
                Running::TripleDes(Box::new(chain.map_err(unfit)?))
            }
            Cipher::Rc4 => Running::Rc4(Box::new(Rc4::new_from_slice(&sealing).map_err(unfit)?)),
        };
        Ok(Self { signer: Hmac::new_from_slice(&signing).map_err(unfit)?, cipher, count: 0 })
    }

    /// The number of the next message, and the MAC that it has if it is `message`.
    fn sign(&mut self, message: &[u8]) -> Result<([u8; 4], Vec<u8>), Error> {
        let number = self.count.to_be_bytes();
        self.count = self.count.checked_add(1).ok_or_else(|| Error::violation("the message numbers are used up"))?;
        let mac = self.signer.clone().chain_update(number).chain_update(message).finalize().into_bytes();
        Ok((number, mac[..MAC].to_vec()))
    }
}

/// DES ignores the lowest bit of each byte, so the first 112 bits are spread over 16 bytes.
fn des_keys(bits: [u8; 16]) -> [u8; 16] {
    std::array::from_fn(|index| (u128::from_be_bytes(bits) << (7 * index)).to_be_bytes()[0] & !1)
}

impl Layer for DigestLayer {
    fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let (number, mac) = self.outgoing.sign(message)?;
        let padding = match self.outgoing.cipher {
            Running::TripleDes(_) => BLOCK - (message.len() + MAC) % BLOCK,
            _ => 0,
        };
        let mut token = [message, &[padding as u8; BLOCK][..padding], &mac].concat();
        match &mut self.outgoing.cipher {
            Running::None => {}
            Running::TripleDes(chain) => chain.encrypt_blocks(Array::slice_as_chunks_mut(&mut token).0),
            Running::Rc4(stream) => stream.apply_keystream(&mut token),
        }
        token.extend(VERSION.into_iter().chain(number));
        Ok(token)
    }

    /// Every fault gives the same error, so that the padding tells an eavesdropper nothing.
    fn unwrap(&mut self, token: &[u8]) -> Result<Vec<u8>, Error> {
        let damaged = || Error::violation("a message is altered or out of order");
        let (sealed, trailer) = token.split_last_chunk::<6>().ok_or_else(damaged)?;
        let mut message = sealed.to_vec();
        match &mut self.incoming.cipher {
            Running::None => {}
            Running::TripleDes(_) if !sealed.len().is_multiple_of(BLOCK) => return Err(damaged()),
            Running::TripleDes(chain) => chain.decrypt_blocks(Array::slice_as_chunks_mut(&mut message).0),
            Running::Rc4(stream) => stream.apply_keystream(&mut message),
        }
        let mac = message.split_off(message.len().checked_sub(MAC).ok_or_else(damaged)?);
        if let Running::TripleDes(_) = self.incoming.cipher {
            // A wrong count cuts the message elsewhere, and then the MAC does not fit.
            let padding = message.last().map_or(1, |count| usize::from(*count).clamp(1, BLOCK));
            message.truncate(message.len().saturating_sub(padding));
        }
        let (number, expected) = self.incoming.sign(&message)?;
        let intact = expected.ct_eq(&mac) & trailer[..].ct_eq(&[&VERSION[..], &number].concat());
        if intact.into() { Ok(message) } else { Err(damaged()) }
    }
}
