//! Videos with known faults, scenes and cuts.

use kinefold_imaging::endoscopy::{Fault, Options, Review};
use kinefold_imaging::input::{Sequence, read};
use kinefold_imaging::{Grid, Image};
use rand::RngExt;

use crate::generated::{random, sequence, texture};
use crate::{public, quiet, refused};

type Colour = [Image; 3];

fn review(frames: &[Colour]) -> kinefold_imaging::Result<Review> {
    let [width, height, _] = frames[0][0].grid.size;
    let pixels = frames
        .iter()
        .flat_map(|frame| (0..width * height).flat_map(|at| frame.each_ref().map(|channel| channel.values[at])));
    let video = sequence([width, height], 3, Some(25.0), pixels.map(|value| value.clamp(0.0, 255.0).round()).collect());
    Review::of(&video, Options::default(), &quiet)
}

/// A slow pan and zoom over simulated tissue.
fn scene(seed: u64, count: usize) -> Vec<Colour> {
    let shapes = texture([160, 160, 1], 12.0, seed)
        .zip(&texture([160, 160, 1], 3.0, seed + 50), |broad, folds| 30.0 * broad + 12.0 * folds);
    let tissue = shapes.zip(&texture([160, 160, 1], 0.8, seed + 99), |shapes, vessels| 115.0 + shapes + 10.0 * vessels);
    let frame = |frame: usize| {
        let (zoom, pan) = (1.0 - 0.002 * frame as f32, 6.0 * (frame as f32 / 6.0).sin());
        let place = |at: usize| 80.0 + zoom * (at as f32 - 48.0);
        let grey = Image::from_fn(Grid::new([96, 96, 1]), |[x, y, _]| tissue.sample([place(x) + pan, place(y), 0.0]));
        [1.4, 0.85, 0.7].map(|gain| grey.map(|value| gain * value))
    };
    (0..count).map(frame).collect()
}

/// A frame with blur, red-out, glare or murky fluid, as `kind` goes from 0 to 3, of a strength that `seed` draws.
fn spoilt(frame: &Colour, kind: usize, seed: u64) -> Colour {
    let (mut random, size) = (random(seed), frame[0].grid.size);
    let (strength, scale) = (random.random_range(0.0..1.0_f32), size[0] as f64 / 256.0);
    let clouds = texture([32, 32, 1], 3.0, seed).resized(size).smoothed(4.0 * scale);
    let centre = [(); 2].map(|()| size[0] as f32 * random.random_range(0.3..0.7));
    let veiled = |channel: &Image, colour: f32, share: f32| {
        channel.zip(&clouds, |value, cloud| value + (colour - value) * (share + 0.05 * cloud).min(1.0))
    };
    let spoil = |at: usize| match (kind, &frame[at]) {
        (0, channel) if seed.is_multiple_of(2) => channel.smoothed(scale * f64::from(2.5 + 4.0 * strength)),
        (0, channel) => channel.smoothed_along(0, scale * f64::from(6.0 + 6.0 * strength)),
        (1, channel) => veiled(&channel.smoothed(4.0 * scale), [190.0, 45.0, 35.0][at], 0.7 + 0.2 * strength),
        (2, channel) => Image::from_fn(channel.grid.clone(), |[x, y, z]| {
            let away = (x as f32 - centre[0]).hypot(y as f32 - centre[1]) / (size[0] as f32 * (0.25 + 0.2 * strength));
            channel.at([x, y, z]) + 400.0 * (-away * away).exp()
        }),
        (_, channel) => veiled(&channel.smoothed(1.5 * scale), [165.0, 145.0, 80.0][at], 0.55 + 0.25 * strength),
    };
    let noise = texture(size, 0.3, seed + 1);
    [0, 1, 2].map(|at| spoil(at).zip(&noise, |value, noise| value + 1.5 * noise))
}

/// A round view on a black screen, with sharp text beside it.
fn on_a_monitor(frame: &Colour) -> Colour {
    let side = frame[0].grid.size[0];
    frame.each_ref().map(|channel| {
        Image::from_fn(Grid::new([side * 3 / 2, side, 1]), |[x, y, _]| {
            let is_view = (x as f32 - side as f32).hypot(y as f32 - side as f32 / 2.0) < 0.55 * side as f32;
            let is_text = x < side / 3 && y % 16 < 8 && (x / 2 + y / 3) % 2 == 0;
            if is_view && x >= side / 2 { channel.at([x - side / 2, y, 0]) } else { 255.0 * f32::from(is_text) }
        })
    })
}

#[test]
fn faults_scenes_and_cuts_are_found_with_or_without_a_border() {
    let mut frames = [scene(1, 40), scene(2, 40), scene(1, 40), scene(3, 40)].concat();
    let mut faults = vec![None; 160];
    for (kind, fault) in [Fault::Blur, Fault::Veil, Fault::Glare, Fault::Veil].into_iter().enumerate() {
        for at in 40 * kind + 15..40 * kind + 21 {
            (frames[at], faults[at]) = (spoilt(&frames[at], kind, 2 * at as u64), Some(fault));
        }
    }
    for frames in [frames.iter().map(on_a_monitor).collect(), frames] {
        let review = review(&frames).unwrap();
        assert_eq!(review.faults(), faults);
        let scenes: Vec<usize> =
            (0..160).map(|at| if faults[at].is_some() { 0 } else { [1, 2, 1, 3][at / 40] }).collect();
        assert_eq!(review.scenes(), scenes);
        let stretches: Vec<_> = review.segments().iter().map(|segment| segment.frames.clone()).collect();
        assert_eq!(stretches, [0..40, 40..80, 80..120, 120..160]);
        assert!(
            review
                .segments()
                .iter()
                .all(|segment| segment.frames.contains(&segment.key_frame) && faults[segment.key_frame].is_none())
        );
    }
}

#[test]
fn a_clean_video_is_kept_whole_and_a_spoilt_one_is_not() {
    let frames = scene(1, 40);
    assert_eq!(review(&frames).unwrap().summary(), "0 of 40 frames are uninformative; 1 scene and 1 segment.");
    assert_eq!(
        review(&vec![frames[0].clone(); 12]).unwrap().summary(),
        "0 of 12 frames are uninformative; 1 scene and 1 segment."
    );
    let black = frames[0].clone().map(|channel| channel.map(|_| 0.0));
    let late_start = review(&[vec![black; 60], frames.clone()].concat()).unwrap();
    assert_eq!(late_start.summary(), "60 of 100 frames are uninformative; 1 scene and 1 segment.");
    let red_out =
        review(&(0..20).map(|at| spoilt(&spoilt(&frames[at], 1, 0), 1, at as u64)).collect::<Vec<_>>()).unwrap();
    assert_eq!(red_out.summary(), "20 of 20 frames are uninformative; 0 scenes and 1 segment.");
    red_out.outputs();
    refused(review(&frames[..4]), &["simulated", "needs 10 frames"]);
    refused(review(&vec![frames[0].clone().map(|channel| channel.map(|_| 9.0)); 12]), &["every frame is constant"]);
}

#[test]
#[ignore = "needs the public images"]
fn public_laryngoscopy_with_faults_in_runs() {
    let folder = |number: usize| public(&format!("laryngoscopy-sequences/seq{number}"));
    let mut clean: Vec<Colour> = Vec::new();
    let mut cuts = Vec::new();
    for number in 1..=8 {
        let scan = read(&folder(number)).unwrap();
        cuts.push(clean.len());
        clean.extend((0..scan.frame_count()).map(|at| Colour::try_from(scan.frame(at).channels).unwrap()));
        let alone = Review::of(&Sequence::open(&folder(number)).unwrap(), Options::default(), &quiet).unwrap();
        println!("seq{number}: {}", alone.summary());
    }
    let whole = review(&clean).unwrap();
    let found =
        cuts[1..].iter().filter(|&&cut| whole.segments().iter().any(|segment| segment.frames.start.abs_diff(cut) <= 1));
    println!("clean: {} {} of 7 cuts", whole.summary(), found.count());
    let clean_faults = whole.faults().iter().flatten().count();

    for (seed, has_border) in [(1, false), (2, false), (3, true)] {
        let (mut frames, mut truth, mut random, mut start) = (clean.clone(), vec![false; clean.len()], random(seed), 0);
        for kind in (0..4).cycle() {
            start += random.random_range(12..40);
            let end = start + random.random_range(4..14);
            if end > frames.len() {
                break;
            }
            (start..end)
                .for_each(|at| (frames[at], truth[at]) = (spoilt(&frames[at], kind, 1000 * seed + at as u64), true));
            start = end;
        }
        let review = review(&if has_border { frames.iter().map(on_a_monitor).collect() } else { frames }).unwrap();
        let hits =
            review.faults().iter().zip(&truth).filter(|(fault, truth)| fault.is_some() && **truth).count() as f64;
        let precision = hits / review.faults().iter().flatten().count() as f64;
        let recall = hits / truth.iter().filter(|&&spoilt| spoilt).count() as f64;
        println!("border {has_border}: precision {precision:.3}, recall {recall:.3}");
        assert!(precision >= 0.9 && recall >= 0.9);
    }
    assert_eq!(clean_faults, 0);
}
