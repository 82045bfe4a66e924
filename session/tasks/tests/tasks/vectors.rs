//! Embedding and reranking.

use tensorill_tasks::{Embedder, Reranker};

use crate::{answers, model, typed};

#[test]
fn a_rerankers_logits_are_those_of_transformers() {
    let expected = answers("rerank.json");
    let (texts, logits): (Vec<String>, Vec<f32>) =
        (typed(&expected["texts"]), typed(&expected["logits"]));
    let reranker = Reranker::load(&model("reranker")).unwrap();
    let scores = reranker.score(expected["query"].as_str().unwrap(), &texts).unwrap();
    assert_eq!(scores.logits.len(), logits.len());
    assert!(scores.logits.iter().zip(&logits).all(|(a, b)| (a - b).abs() < 1e-4), "{scores:?}");
}

#[test]
fn many_texts_keep_their_order_and_the_cut_ones_are_counted() {
    let embedder = Embedder::load(&model("bert")).unwrap();
    // Each word is a token, and two more frame the text.
    let words = |number: usize| if number.is_multiple_of(100) { 47 } else { number % 5 };
    let texts: Vec<_> = (0..1100).map(|number| "tea ".repeat(words(number))).collect();
    let all = embedder.embed(&texts).unwrap();
    assert_eq!((embedder.max_length(), all.truncated), (48, 11));
    for number in [0, 1, 7, 1023, 1024, 1099] {
        let alone = embedder.embed(&texts[number..=number]).unwrap().vectors;
        assert!(all.vectors.rows(number..=number).unwrap().is_close(&alone, 1e-4, 1e-5));
    }
    assert_eq!(embedder.embed(&["tea ".repeat(46)]).unwrap().truncated, 0);
    assert_eq!(embedder.embed(&[""; 0]).unwrap().vectors.shape(), [0, 16]);
}
