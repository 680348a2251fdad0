//! Protobuf's wire format, as far as Kubernetes uses it.

use super::{Result, Unreadable};

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn number(self) -> Result<i64> {
        if let Value::Number(number) = self { Ok(number.cast_signed()) } else { Err(Unreadable) }
    }

    pub fn bytes(self) -> Result<&'a [u8]> {
        if let Value::Bytes(bytes) = self { Ok(bytes) } else { Err(Unreadable) }
    }
}

/// Absent if the bytes end first.
#[inline]
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
    }
    None
}

/// Takes the first field off a message, and returns it with its number.
#[inline]
pub(super) fn field<'a>(message: &mut &'a [u8]) -> Result<(u64, Value<'a>)> {
    let (tag, number) = varint(message).zip(varint(message)).ok_or(Unreadable)?;
    let value = match tag & 7 {
        0 => Some(Value::Number(number)),
        2 => usize::try_from(number).ok().and_then(|length| message.split_off(..length)).map(Value::Bytes),
        _ => None,
    };
    Ok((tag >> 3, value.ok_or(Unreadable)?))
}

/// The values of a small message's first fields, which are numbered from 1.
pub(super) fn first_fields<const N: usize>(mut message: &[u8]) -> Result<[Option<Value<'_>>; N]> {
    let mut values = [None; N];
    while !message.is_empty() {
        let (number, value) = field(&mut message)?;
        if let Some(place) = values.get_mut((number as usize).wrapping_sub(1)) {
            *place = Some(value);
        }
    }
    Ok(values)
}

pub(super) fn bytes_or_empty(value: Option<Value<'_>>) -> Result<&[u8]> {
    value.map_or(Ok(&[]), Value::bytes)
}

pub(super) fn text_or_empty(value: Option<Value<'_>>) -> Result<&str> {
    str::from_utf8(bytes_or_empty(value)?).map_err(|_| Unreadable)
}

pub(super) fn number_or_zero(value: Option<Value>) -> Result<i64> {
    value.map_or(Ok(0), Value::number)
}
