//! Tokens, digests and the pairing code.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use data_encoding::{Encoding, HEXLOWER, Specification};
use ring::digest::{Context, SHA256};

use crate::error::At;
use crate::{Error, Result};

const SECRET_BYTES: usize = 5;
const PIN_BYTES: usize = 10;

/// Crockford's base 32, which forgives case, spaces and look-alike letters.
static TYPED: LazyLock<Option<Encoding>> = LazyLock::new(|| {
    let mut rules = Specification::new();
    rules.symbols = "0123456789ABCDEFGHJKMNPQRSTVWXYZ".into();
    (rules.ignore, rules.translate.from, rules.translate.to) = (" -".into(), "ILO".into(), "110".into());
    rules.encoding().ok()
});

fn random<const N: usize>() -> Result<[u8; N]> {
    let drawn = ring::rand::generate(&ring::rand::SystemRandom::new());
    Ok(drawn.map_err(|_| Error::Internal("the system gave no random numbers"))?.expose())
}

/// 128 random bits, in hexadecimal.
pub(crate) fn token() -> Result<String> {
    Ok(HEXLOWER.encode(&random::<16>()?))
}

/// SHA-256 in hexadecimal. Tokens are stored only so, and a stolen database opens no door.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    HEXLOWER.encode(ring::digest::digest(&SHA256, bytes.as_ref()).as_ref())
}

pub(crate) fn file_digest(path: &Path) -> Result<String> {
    let (mut file, mut context) =
        (BufReader::with_capacity(1 << 18, std::fs::File::open(path).at(path)?), Context::new(&SHA256));
    while let bytes @ [_, ..] = file.fill_buf().at(path)? {
        context.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(HEXLOWER.encode(context.finish().as_ref()))
}

/// What a patient types to pair: a secret, and the start of the digest of the clinic's key. The home checks the key
/// before it gives the secret away, so nobody in between can take the clinic's place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Code {
    pub(crate) secret: String,
    pub(crate) pin: String,
}

impl Code {
    pub(crate) fn new(pin: &str) -> Result<Self> {
        Ok(Self { secret: HEXLOWER.encode(&random::<SECRET_BYTES>()?), pin: pin.chars().take(2 * PIN_BYTES).collect() })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = HEXLOWER.decode(format!("{}{}", self.secret, self.pin).as_bytes()).map_err(|_| fmt::Error)?;
        let letters: Vec<char> = TYPED.as_ref().ok_or(fmt::Error)?.encode(&bytes).chars().collect();
        formatter.write_str(&letters.chunks(4).map(String::from_iter).collect::<Vec<_>>().join("-"))
    }
}

impl FromStr for Code {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = TYPED.as_ref().and_then(|typed| typed.decode(text.trim().to_uppercase().as_bytes()).ok());
        let bytes = bytes.filter(|bytes| bytes.len() == SECRET_BYTES + PIN_BYTES);
        let bytes = bytes
            .ok_or_else(|| Error::invalid("The code has six groups of four letters and digits. Please check it."))?;
        Ok(Self { secret: HEXLOWER.encode(&bytes[..SECRET_BYTES]), pin: HEXLOWER.encode(&bytes[SECRET_BYTES..]) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_survives_being_read_out_and_typed() {
        let code = Code { secret: "0000000001".into(), pin: "ff".repeat(PIN_BYTES) };
        assert_eq!(code.to_string(), "0000-0001-ZZZZ-ZZZZ-ZZZZ-ZZZZ");
        assert_eq!(" oOoo 000l zzzz-zzzzzzzz ZZZZ\n".parse::<Code>().unwrap(), code);
        assert!("0000-0001-ZZZZ-ZZZZ-ZZZZ".parse::<Code>().is_err());
        assert!(digest("abc").starts_with("ba7816bf8f01cfea"));
    }
}
