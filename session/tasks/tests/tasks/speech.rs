//! Reading recordings, and the forms of a transcript.

use std::f32::consts::TAU;
use std::fs;
use std::io::Cursor;
use std::ops::ControlFlow;

use tensorill_tasks::{Audio, TranscribeOptions, Transcriber};

use crate::{assert_says, data, model};

fn tone(hertz: f32, rate: u32, shift: f32) -> Vec<f32> {
    (0..rate / 4).map(|at| 0.5 * (TAU * hertz * (at as f32 + shift) / rate as f32).sin()).collect()
}

/// The largest difference, away from the ends.
fn distance(samples: &[f32], expected: &[f32]) -> f32 {
    samples
        .iter()
        .zip(expected)
        .take(3600)
        .skip(400)
        .map(|(a, b)| (a - b).abs())
        .fold(0.0, f32::max)
}

#[test]
fn each_format_rate_and_channel_count_gives_the_same_tone() {
    for name in ["tone.wav", "tone-float.wav", "tone-ulaw.wav", "tone.flac", "tone.mp3", "tone.ogg"]
    {
        let path = data("sounds").join(name);
        let audio = Audio::open(&path).unwrap();
        assert!(audio.samples().len().abs_diff(4000) <= 1, "{name}: {:?}", audio.duration());
        // The filter's delay is taken off in whole samples, which leaves the phase a little open.
        let shifted = (-30..=30).map(|step| tone(440.0, 16_000, step as f32 / 20.0));
        let least = shifted.map(|tone| distance(audio.samples(), &tone)).fold(1.0, f32::min);
        assert!(least < 0.02, "{name}: {least}");
        assert_eq!(Audio::read(Cursor::new(fs::read(path).unwrap())).unwrap(), audio, "{name}");
    }
}

#[test]
fn what_is_too_high_for_the_new_rate_is_filtered_out() {
    for rate in [22_050, 44_101, 192_000] {
        let audio = Audio::from_samples(&tone(9_000.0, rate, 0.0), 1, rate).unwrap();
        assert!(distance(audio.samples(), &[0.0; 4000]) < 1e-3, "{rate}");
    }
}

#[test]
fn what_is_no_sound_is_refused_and_a_cut_file_gives_its_start() {
    assert_says(Audio::open(data("text.json")), "not a WAV");
    assert_says(Audio::open(data("sounds/opus.ogg")), "Opus");
    assert_says(Audio::from_samples(&[0.0; 3], 2, 16_000), "2 channels");
    assert_says(Audio::from_samples(&[0.0], 1, 1), "1 Hz");
    assert_says(Audio::from_samples(&[f32::NAN], 1, 16_000), "finite");
    let mut bytes = fs::read(data("sounds/long.wav")).unwrap();
    bytes.truncate(bytes.len() / 2);
    assert_eq!(Audio::read(Cursor::new(bytes)).unwrap().duration().as_secs(), 1);
}

#[test]
fn windows_are_reported_and_become_subtitles() {
    let whisper = Transcriber::load(&model("whisper")).unwrap();
    let (audio, options) =
        (Audio::open(data("sounds/long.wav")).unwrap(), TranscribeOptions::new());
    let (mut segments, mut times) = (Vec::new(), Vec::new());
    let transcript = whisper.stream(&audio, &options, |new, done| {
        segments.extend_from_slice(new);
        times.push(done);
        ControlFlow::Continue(())
    });
    let mut transcript = transcript.unwrap();
    assert_eq!(segments, transcript.segments);
    assert!(times.len() > 3 && times.is_sorted() && times.last() == Some(&audio.duration()));

    transcript.segments.truncate(2);
    for (segment, text) in transcript.segments.iter_mut().zip(["", "a <b>\n\n--> c"]) {
        [segment.start, segment.end] = [61_020, 3_723_500].map(std::time::Duration::from_millis);
        segment.text = text.into();
    }
    assert_eq!(transcript.to_srt(), "1\n00:01:01,020 --> 01:02:03,500\na <b> → c\n\n");
    assert_eq!(transcript.to_vtt(), "WEBVTT\n\n00:01:01.020 --> 01:02:03.500\na &lt;b> → c\n\n");

    let nothing = Audio::from_samples(&[], 1, 8_000).unwrap();
    assert_eq!(whisper.transcribe(&nothing, &options).unwrap().text, "");
    assert_says(whisper.transcribe(&audio, &options.language("xx")), "de en fr");
}
