//! What the public interface cannot reach: adapters with less to offer, and one that is lost.

use super::Gpu;
use crate::control::Control;
use crate::error::{ErrorKind, Result};
use crate::exact::Question;
use crate::factor::{FactorGraph, ScaledTables};
use crate::model::Evidence;
use crate::sample::{self, Job, Share};
use crate::simd::SimdLevel;
use wgpu::Features;

/// The marginal of the grass in the sprinkler network, which is wet with probability 0.6471.
fn wet(gpu: &Gpu) -> Result<f64> {
    let (model, arena) = (&crate::format::load("sprinkler")?, bumpalo::Bump::new());
    let (tables, evidence) = (&ScaledTables::new(model), &Evidence::none(model));
    let job = Job {
        model,
        tables,
        evidence,
        graph: &FactorGraph::new(model, tables, evidence, None, &arena),
        question: Question::Marginals(&[3]),
        samples: Some(1_000_000),
        tolerance: None,
        chains: None,
        max_table: 1024,
        order: None,
        seed: 0,
        level: SimdLevel::Scalar,
        control: &Control::new(),
        share: Share::WHOLE,
        accelerator: Some(gpu),
    };
    Ok((sample::SAMPLERS[0].tally)(&job)?.estimate()?.probabilities[0])
}

#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_subgroups_and_buffer_limits_change_no_bit_and_a_lost_device_is_an_error() {
    let (full, mut plain) = (Gpu::open(Features::SUBGROUP).unwrap(), Gpu::open(Features::empty()).unwrap());
    let found = wet(&full).unwrap();
    assert!((found - 0.6471).abs() < 5.0 * (0.6471 * 0.3529 / 1e6f64).sqrt());
    (plain.most_bytes, plain.ample_bytes) = (1 << 15, 1 << 15);
    assert_eq!(wet(&plain).unwrap(), found);
    (plain.most_bytes, plain.ample_bytes) = (1000, 1000);
    assert_eq!(wet(&plain).unwrap_err().kind(), ErrorKind::Limit);
    full.device.destroy();
    assert_eq!(wet(&full).unwrap_err().kind(), ErrorKind::Device);
}
