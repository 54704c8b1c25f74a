//! The servers that a gateway connects to.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use remit_core::text::quoted;
use url::{Host, Url};

use crate::Error;

/// A scheme, host and port. The host holds nothing that a gateway would read as a pattern or a variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub is_tls: bool,
    pub host: Host,
    pub port: u16,
}

/// Where allowed requests go, with their paths unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upstream {
    pub origin: Origin,
    /// Only requests under this path go there. It is empty, or starts and does not end with a slash.
    pub path: String,
}

impl Origin {
    pub fn of(url: &str) -> Result<Self, Error> {
        Self::of_url(&parse(url)?)
    }

    /// The host, and the port unless it is the scheme's own.
    pub fn authority(&self) -> String {
        if self.port == if self.is_tls { 443 } else { 80 } {
            self.host.to_string()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    /// The host, without the brackets of an IPv6 address.
    pub fn address(&self) -> String {
        match &self.host {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        }
    }

    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }

    fn of_url(url: &Url) -> Result<Self, Error> {
        let is_plain = |host: &Host<&str>| match host {
            Host::Domain(name) => {
                name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
            }
            _ => true,
        };
        let (host, port) =
            (url.host().filter(is_plain).zip(url.port_or_known_default())).ok_or_else(|| {
                Error::Unfit(format!(
                    "{} is not a plain host name",
                    quoted(url.host_str().unwrap_or_default())
                ))
            })?;
        Ok(Self { is_tls: url.scheme() == "https", host: host.to_owned(), port })
    }
}

impl From<SocketAddr> for Origin {
    fn from(address: SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        Self { is_tls: false, host, port: address.port() }
    }
}

impl Default for Upstream {
    fn default() -> Self {
        Self { origin: SocketAddr::from((Ipv4Addr::LOCALHOST, 8080)).into(), path: String::new() }
    }
}

impl FromStr for Upstream {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let url = parse(text)?;
        if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some()
        {
            return Err(Error::Unfit("the URL must have no user, password, query or fragment".into()));
        }
        Ok(Self { origin: Origin::of_url(&url)?, path: url.path().trim_end_matches('/').into() })
    }
}

fn parse(url: &str) -> Result<Url, Error> {
    (Url::parse(url).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::Unfit("expected a URL that starts with http:// or https://".into()))
}
