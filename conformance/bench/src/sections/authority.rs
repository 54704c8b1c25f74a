//! `remit serve` under load, with the clients on the same cores.

use std::net::SocketAddr;
use std::time::Instant;
use std::{fs, thread};

use remit_conformance::rig::{Connection, Process, Request, free_address};

use super::Options;
use crate::figures::{self, Spread};
use crate::page::Table;
use crate::stage::{SHORT_REPLY, Stage};
use crate::workload::conversation::Api;
use crate::workload::{SUBJECT, post};
use crate::{Result, counters};

const CLIENTS: usize = 32;

pub fn run(options: &Options) -> Result<()> {
    let (stage, address) = (Stage::new(SHORT_REPLY)?, free_address()?);
    stage.remit(&["init"])?;
    let policy = fs::read_to_string(stage.path("remit.yaml"))?;
    fs::write(stage.path("remit.yaml"), policy.replace("127.0.0.1:8700", &address.to_string()))?;
    let service = Process::start(&mut stage.command(&["serve", "--listen", &address.to_string()])?)?;
    service.wait_for_log("listening")?;

    let root = stage.remit(&["token", "issue", "--subject", SUBJECT])?;
    let grant = "urn:ietf:params:oauth:grant-type:token-exchange";
    let exchange = Request::post("/api/v1/token/exchange")
        .body(format!("grant_type={grant}&actor_id=planner&subject_token={root}"));
    let child = exchange.send(address)?.json();
    let decide = |size| {
        post(
            &format!("/api/v1/decide/model{}", Api::Anthropic.path()),
            Api::Anthropic.conversation(size, 0).to_string(),
        )
        .bearer(child["access_token"].as_str().unwrap_or_default())
    };

    let mut table = Table::new(["Request", "Answered a second", "Memory of the service"]);
    for (name, request, each) in [
        ("Token exchange, audited", exchange.clone(), 100),
        ("Decision, 2 KB", decide(2_000), 200),
        ("Decision, 200 KB", decide(200_000), 50),
    ] {
        let round = |_| per_second(address, &request, options.scaled(each));
        let rates: Vec<_> = (0..options.rounds(5, 0).count).map(round).collect::<Result<_>>()?;
        table.row(
            name,
            [Spread::of(rates).to_string(), figures::size(counters::resident_bytes(service.id())?)],
        );
    }
    stage.remit(&["audit", "verify"])?;
    options.publish(&table, "authority")
}

fn per_second(address: SocketAddr, request: &Request, each: usize) -> Result<f64> {
    let (wire, start) = (request.to_http1(address), Instant::now());
    let client = || -> Result<()> {
        let mut connection = Connection::open(address)?;
        for _ in 0..each {
            connection.write(&wire)?;
            let response = connection.read_response()?;
            if response.status != 200 {
                return Err(format!("expected 200, but got {response:?}").into());
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let clients = Vec::from_iter((0..CLIENTS).map(|_| scope.spawn(client)));
        clients.into_iter().try_for_each(|client| client.join().map_err(|_| "a client panicked")?)
    })?;
    Ok((CLIENTS * each) as f64 / start.elapsed().as_secs_f64())
}
