//! Fitting a [`Network`](crate::nn::Network): to classify nodes, to predict links or to classify graphs.
//!
//! ```
//! use graphprop::grad::{Optimizer, Tape};
//! use graphprop::nn::{Architecture, Config, Model, Sizes};
//! use graphprop::train::{Labels, NodeClassification, Trainer};
//! use graphprop::{Graph, Tensor};
//!
//! // Two triangles, with one known node in each.
//! let graph = Graph::from_edges(6, [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)])?.to_bidirected()?;
//! let features = Tensor::from([[1f32, 0.0], [0.0, 0.0], [0.0, 0.0], [0.0, 1.0], [0.0, 0.0], [0.0, 0.0]]);
//! let labels = Labels::new(&[0, 0, 0, 1, 1, 1].into())?;
//! let known = labels.masked(&[true, false, false, true, false, false].into())?;
//!
//! let (config, tape) = (Config::new(Architecture::Gcn), Tape::new(0));
//! let job = NodeClassification::new(&graph, &features, &known)?;
//! Trainer::new(Optimizer::adam(0.01)).epochs(100).fit(&config.network(Sizes::new(16, 2))?, &tape, &job)?;
//!
//! let model = Model::from_state_dict(config, tape.state_dict())?;
//! assert_eq!(labels.accuracy(&model.infer(&graph, &features)?)?, 1.0);
//! # Ok::<(), graphprop::Error>(())
//! ```
//!
//! The tape's seed decides the first weights, dropout, batches and negative pairs. It gives the same
//! bits at any number of threads.

mod graphs;
mod labels;
mod links;
mod nodes;
mod ranking;
mod trainer;

pub use graphs::GraphClassification;
pub use labels::Labels;
pub use links::{LinkPrediction, LinkScores};
pub use nodes::NodeClassification;
pub use trainer::{Epoch, Job, Learn, Run, Score, Trainer};
