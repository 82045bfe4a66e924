//! Tries the service as its clients would, on a free port of this machine.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use session::graphpass::{DType, Dialect, Dim, Fact, Graph, NamedOp};
use session::{Limits, onnx};
use tiny_http::Server;

use crate::{Failure, Service, WORKERS};

const LAST_VERSION: u64 = 12;

/// Publishes a model that looks ids up in the table `[0, version]`.
fn publish(models: &Path, version: u64) -> Result<(), Failure> {
    let (dialect, mut graph) = (onnx::OnnxDialect::new(21), Graph::new());
    let ids =
        graph.add("ids", dialect.input(Fact::of_dtype(DType::I64).with_shape([Dim::Unknown])), &[]);
    let table = graph.add("table", dialect.constant([0.0, version as f32].into()).unwrap(), &[]);
    let found =
        graph.add("found", dialect.stamp(NamedOp::new("Gather")), &[table.into(), ids.into()]);
    graph.add_parameter(ids);
    graph.add_named_result("scores", found.into());

    let draft = models.join("draft");
    fs::create_dir(&draft)?;
    onnx::Model::new(graph, dialect).save(draft.join("model.onnx"))?;
    Ok(fs::rename(draft, models.join(version.to_string()))?)
}

fn post(address: SocketAddr, path: &str, body: &str) -> Result<(u16, Value), Failure> {
    let (mut stream, mut reply) = (TcpStream::connect(address)?, String::new());
    write!(stream, "POST {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or("the reply has no body")?;
    Ok((
        head.split(' ').nth(1).ok_or("the reply has no status")?.parse()?,
        serde_json::from_str(body)?,
    ))
}

fn serving(
    service: &Service,
    clients: impl FnOnce(SocketAddr) -> Result<(), Failure> + Send,
) -> Result<(), Failure> {
    let server = Server::http("127.0.0.1:0")?;
    let address = server.server_addr().to_ip().ok_or("the server has no address")?;
    thread::scope(|scope| {
        (0..WORKERS).for_each(|_| _ = scope.spawn(|| service.work(&server)));
        let outcome = scope.spawn(|| clients(address)).join();
        (0..WORKERS).for_each(|_| server.unblock());
        outcome.map_err(|_| "a client got a wrong reply")?
    })
}

fn expect(address: SocketAddr, path: &str, body: &str, status: u16) -> Result<(), Failure> {
    let (found, reply) = post(address, path, body)?;
    println!("{path} {body:.24}: {found} {reply}");
    assert_eq!(found, status);
    Ok(())
}

/// Every request must succeed, with the answer of the version that it names.
fn reload_under_load(address: SocketAddr, models: &Path) -> Result<(), Failure> {
    let is_done = AtomicBool::new(false);
    let client = || {
        while !is_done.load(Relaxed) {
            let (status, reply) = post(address, "/predict", r#"{"ids": [1]}"#).unwrap();
            assert_eq!(
                (status, &reply["outputs"]["scores"]),
                (200, &json!([reply["version"].as_f64()]))
            );
        }
    };
    thread::scope(|scope| {
        (0..2).for_each(|_| _ = scope.spawn(client));
        let outcome = (2..=LAST_VERSION).try_for_each(|version| {
            publish(models, version)?;
            let reloaded = post(address, "/reload", "")? == (200, json!({ "version": version }));
            reloaded.then_some(()).ok_or_else(|| format!("version {version} is not served").into())
        });
        is_done.store(true, Relaxed);
        outcome
    })
}

pub fn run() -> Result<(), Failure> {
    let folder = tempfile::tempdir()?;
    let (models, limits) = (folder.path(), Limits::new().tensor_bytes(4000));
    publish(models, 1)?;

    serving(&Service::new(models.into(), limits, Duration::ZERO)?, |address| {
        expect(address, "/predict", r#"{"ids": [1]}"#, 504)
    })?;
    serving(&Service::new(models.into(), limits, Duration::from_secs(60))?, |address| {
        for bad in [r#"{"id": [1]}"#, r#"{"ids": [0.5]}"#, r#"{"ids": [7]}"#, "{}", "ids=1"] {
            expect(address, "/predict", bad, 400)?;
        }
        expect(address, "/predict", &json!({ "ids": vec![0; 2000] }).to_string(), 413)?;
        reload_under_load(address, models)?;

        let broken = models.join((LAST_VERSION + 1).to_string());
        fs::create_dir(&broken)?;
        fs::write(broken.join("model.onnx"), "half a file")?;
        expect(address, "/reload", "", 500)?;
        expect(address, "/predict", r#"{"ids": [1, 0]}"#, 200)
    })
}
