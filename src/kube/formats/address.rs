//! IP addresses and ranges, read as leniently as the server reads them.
//!
//! Follows `IsValidIPForLegacyField` and `IsValidCIDRForLegacyField` in k8s.io/apimachinery's
//! `pkg/util/validation/ip.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{StringFormat, is_number};

pub const IP: StringFormat = StringFormat::new(
    "an IP address",
    |text| ip(text).is_some(),
    "write it like 10.0.0.1 or fd00::1",
);

pub const CIDR: StringFormat = StringFormat::new(
    "a CIDR range",
    |text| Cidr::parse(text).is_some(),
    "write it like 10.0.0.0/8 or fd00::/64",
);

/// Unlike Rust's parser, the server accepts leading zeros.
pub fn ip(text: &str) -> Option<IpAddr> {
    if text.contains(':') {
        return text
            .parse::<Ipv6Addr>()
            .ok()
            .map(|address| address.to_canonical());
    }
    let octets: Option<Vec<u8>> = text
        .split('.')
        .map(|part| {
            if is_number(part) {
                part.parse().ok()
            } else {
                None
            }
        })
        .collect();
    Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets?).ok()?).into())
}

#[derive(Clone, Copy)]
pub struct Cidr {
    pub address: IpAddr,
    prefix: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let max_prefix = if address.contains(':') { 128 } else { 32 };
        let prefix = prefix
            .parse()
            .ok()
            .filter(|length| is_number(prefix) && *length <= max_prefix)?;
        let address = if max_prefix == 128 {
            IpAddr::V6(address.parse().ok()?)
        } else {
            ip(address)?
        };
        Some(Self { address, prefix })
    }

    /// The address in the highest bits, so that prefixes compare the same way in both families.
    fn bits(self) -> u128 {
        match self.address {
            IpAddr::V4(v4) => u128::from(v4.to_bits()) << 96,
            IpAddr::V6(v6) => v6.to_bits(),
        }
    }

    pub fn strictly_contains(self, other: Self) -> bool {
        self.address.is_ipv4() == other.address.is_ipv4()
            && self.prefix < other.prefix
            && (self.bits() ^ other.bits()).leading_zeros() >= self.prefix
    }
}
