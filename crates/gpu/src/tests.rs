//! What the public interface cannot reach: adapters with less to offer, and one that is lost.

use super::Gpu;
use sumout_base::control::Control;
use sumout_base::error::{ErrorKind, Result};
use sumout_base::simd::SimdLevel;
use sumout_exact::Question;
use sumout_exact::factor::{FactorGraph, ScaledTables};
use sumout_model::Evidence;
use sumout_sample::{self as sample, Job, Share};
use wgpu::Features;

/// The chance that the grass is wet in the sprinkler network, by enumeration.
const WET: f64 = 0.6471;
const SAMPLES: u64 = 1_000_000;

fn open() -> Gpu {
    Gpu::open(Features::SUBGROUP).unwrap()
}

fn wet(gpu: &Gpu) -> Result<f64> {
    wet_by("prior", gpu, &Control::new())
}

/// A sampler's estimate of [`WET`].
fn wet_by(sampler: &str, gpu: &Gpu, control: &Control) -> Result<f64> {
    let sampler = sample::SAMPLERS.iter().find(|known| known.name == sampler).unwrap();
    let model = &sumout_model::format::load("sprinkler")?;
    let arena = bumpalo::Bump::new();
    let tables = &ScaledTables::new(model);
    let evidence = &Evidence::none(model);
    let job = Job {
        model,
        tables,
        evidence,
        graph: &FactorGraph::new(model, tables, evidence, None, &arena),
        question: Question::Marginals(&[3]),
        joints: None,
        keeps_states: false,
        samples: Some(SAMPLES),
        tolerance: None,
        stated: (model, evidence),
        effort: None,
        checker: None,
        heats: None,
        chains: None,
        max_table: 1024,
        draws: sumout_sample::Draws::Independent,
        order: None,
        seed: 0,
        level: SimdLevel::Scalar,
        control,
        share: Share::WHOLE,
        accelerator: Some(gpu),
    };
    Ok(sampler.tally(&job)?.estimate()?.probabilities[0])
}

#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_subgroups_and_buffer_limits_change_no_bit() {
    let full = Gpu::open(Features::SUBGROUP).unwrap();
    let mut plain = Gpu::open(Features::empty()).unwrap();
    let found = wet(&full).unwrap();
    assert!((found - WET).abs() < 5.0 * (WET * (1.0 - WET) / SAMPLES as f64).sqrt());
    (plain.most_bytes, plain.ample_bytes) = (1 << 15, 1 << 15);
    assert_eq!(wet(&plain).unwrap(), found);
    (plain.most_bytes, plain.ample_bytes) = (1000, 1000);
    assert_eq!(wet(&plain).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_lost_before_or_during_a_run_is_an_error() {
    for sampler in ["prior", "gibbs"] {
        let gpu = open();
        let device = gpu.device.clone();
        let losing = Control::new().on_progress(move |_| device.destroy());
        assert_eq!(wet_by(sampler, &gpu, &losing).unwrap_err().kind(), ErrorKind::Device);

        let gpu = open();
        gpu.device.destroy();
        assert_eq!(wet_by(sampler, &gpu, &Control::new()).unwrap_err().kind(), ErrorKind::Device);
    }
}

/// Only a driver can make `Device::poll` panic, so this stands in for it.
#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_whose_poll_panics_is_an_error_and_is_not_used_again() {
    let gpu = open();
    assert!(!gpu.is_done(|| Err(wgpu::PollError::Timeout)).unwrap());
    assert_eq!(gpu.is_done(|| panic!("Error in Device::poll")).unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(wet(&gpu).unwrap_err().kind(), ErrorKind::Device);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_that_refuses_a_buffer_gives_the_same_bits_from_smaller_ones() {
    let mut gpu = open();
    let with_ample_memory = wet(&gpu).unwrap();

    gpu.most_bytes = usize::MAX;
    assert_eq!(gpu.buffer(1 << 60, wgpu::BufferUsages::STORAGE).unwrap_err().kind(), ErrorKind::Limit);

    // The states of all samples take megabytes, and those of one block fit.
    gpu.most_bytes = 1 << 16;
    assert_eq!(wet(&gpu).unwrap(), with_ample_memory);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn gpu_chains_match_enumeration_alone_or_eight_to_an_invocation() {
    // Five standard errors, if ten sweeps are worth one independent sample.
    let allowed = 5.0 * (10.0 * WET * (1.0 - WET) / SAMPLES as f64).sqrt();
    let mut gpu = open();
    let [packed, single] = [0, usize::MAX].map(|most_single_chains| {
        gpu.most_single_chains = most_single_chains;
        wet_by("gibbs", &gpu, &Control::new()).unwrap()
    });
    assert!((packed - WET).abs() < allowed, "{packed}");
    assert!((single - WET).abs() < allowed, "{single}");
    assert_ne!(packed, single);
}
