//! An HTTP service that takes JSON, maps errors to statuses, and reloads its model under load.
//!
//! ```sh
//! cargo run --release --example serve --features serde -- models/ 8080
//! curl localhost:8080/predict -d '{"x": [[1, 2]]}'
//! curl localhost:8080/reload -X POST
//! ```
//!
//! `models/` is a SavedModel, an ONNX file or a folder of numbered versions. With no arguments, the
//! service is tried on a small model of its own.

mod demo;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use serde_json::{Value, json};
use session::ndtensor::serde::Nested;
use session::{ErrorKind, Limits, Prepared, Request, RunOptions, Session, Signature, Tensor};
use tiny_http::{Header, Method, Response, Server};

type Failure = Box<dyn std::error::Error + Send + Sync>;
/// A status, and a message or the reply's body.
type Reply = Result<Value, (u16, String)>;

const WORKERS: usize = 4;
const MAX_BODY_BYTES: usize = 16 << 20;

struct Service {
    path: PathBuf,
    limits: Limits,
    timeout: Duration,
    /// The version in use. A request clones it, and so finishes on the model that it began with.
    current: RwLock<(Option<u64>, Prepared)>,
    /// Keeps a slow reload from replacing a newer one.
    reloading: Mutex<()>,
}

fn load(path: &Path, limits: Limits) -> session::Result<(Option<u64>, Prepared)> {
    let session = Session::builder().threads(1).limits(limits).load(path)?;
    let prepared = session.prepare(&Request::signature(Signature::DEFAULT))?;
    Ok((session.model().metadata().version, prepared))
}

fn status(error: session::Error) -> (u16, String) {
    let status = match error.kind() {
        ErrorKind::InvalidRequest => 400,
        ErrorKind::Limit => 413,
        ErrorKind::OutOfMemory => 503,
        ErrorKind::TimedOut => 504,
        _ => 500,
    };
    (status, error.to_string())
}

impl Service {
    fn new(path: PathBuf, limits: Limits, timeout: Duration) -> session::Result<Self> {
        let current = RwLock::new(load(&path, limits)?);
        Ok(Self { path, limits, timeout, current, reloading: Mutex::new(()) })
    }

    fn predict(&self, body: impl Read) -> Reply {
        let mut bytes = Vec::new();
        let read = body.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut bytes);
        if read.map_err(|error| (400, error.to_string()))? > MAX_BODY_BYTES {
            return Err((413, format!("the body is past the limit of {MAX_BODY_BYTES} bytes")));
        }
        let inputs: BTreeMap<String, Tensor> =
            serde_json::from_slice(&bytes).map_err(|error| (400, error.to_string()))?;

        let (version, model) = self.current.read().unwrap().clone();
        let outputs = model.call_with(inputs, &RunOptions::new().timeout(self.timeout));
        let outputs =
            outputs.map_err(status)?.into_iter().map(|(name, tensor)| (name, Nested(tensor)));
        Ok(json!({ "version": version, "outputs": BTreeMap::from_iter(outputs) }))
    }

    /// The old model serves until the new one is ready, and stays if that fails.
    fn reload(&self) -> Reply {
        let _alone = self.reloading.lock();
        let (version, model) =
            load(&self.path, self.limits).map_err(|error| (500, error.to_string()))?;
        *self.current.write().unwrap() = (version, model);
        Ok(json!({ "version": version }))
    }

    /// Answers requests until the server is unblocked.
    fn work(&self, server: &Server) {
        for mut request in server.incoming_requests() {
            let reply = match (request.method(), request.url()) {
                (Method::Post, "/predict") => self.predict(request.as_reader()),
                (Method::Post, "/reload") => self.reload(),
                _ => Err((404, "there is only POST /predict and POST /reload".into())),
            };
            let (status, body) = match reply {
                Ok(body) => (200, body),
                Err((status, message)) => (status, json!({ "error": message })),
            };
            let kind = Header::from_bytes("Content-Type", "application/json").unwrap();
            let response = Response::from_string(body.to_string()).with_header(kind);
            if let Err(error) = request.respond(response.with_status_code(status)) {
                eprintln!("a reply was lost: {error}");
            }
        }
    }
}

fn main() -> Result<(), Failure> {
    let (path, port) = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => return demo::run(),
        [path, port] => (path.into(), port.parse::<u16>()?),
        _ => return Err("give a model and a port".into()),
    };
    let service = Service::new(path, Limits::new().run_bytes(1 << 30), Duration::from_secs(10))?;
    let server = Server::http(("127.0.0.1", port))?;
    println!("listening on {}", server.server_addr());
    std::thread::scope(|scope| {
        (0..WORKERS).for_each(|_| _ = scope.spawn(|| service.work(&server)))
    });
    Ok(())
}
