//! Where elements live, and when they are dropped.

use std::rc::Rc;

use chunked_array::ChunkedArray;

#[test]
fn elements_never_move_even_in_a_clone() {
    let mut original = ChunkedArray::new(3).unwrap();
    original.extend(0..4);
    for mut array in [original.clone(), original] {
        let mut addresses: Vec<_> = array.iter().map(std::ptr::from_ref).collect();
        for index in 4..1000 {
            array.push(index);
            addresses.push(&raw const array[index]);
        }
        assert!(array.iter().map(std::ptr::from_ref).eq(addresses));
    }
}

#[test]
fn each_value_is_dropped_once() {
    let counted = Rc::new(());
    let mut array = ChunkedArray::new(4).unwrap();
    array.extend(vec![Some(counted.clone()); 5]);
    array.set_slot(1, 1, Some(counted.clone())).unwrap();
    array.set_slot(1, 3, Some(counted.clone())).unwrap();
    array.push(None);
    assert_eq!(Rc::strong_count(&counted), 1 + 6);

    let mut elements = array.into_iter();
    elements.next();
    assert_eq!(Rc::strong_count(&counted), 1 + 4);
    drop(elements);
    assert_eq!(Rc::strong_count(&counted), 1);
}

#[test]
fn elements_need_no_traits_and_no_size() {
    struct Token;
    let mut array = ChunkedArray::new(2).unwrap();
    array.extend((0..5).map(|_| Token));
    assert_eq!(array.chunk_count(), 3);
    assert_eq!(array.into_vec().unwrap().len(), 5);
}

#[test]
fn indexing_holds_where_blocks_stop_growing() {
    // Values of no size count as a byte each, so these chunks reach the largest block for free.
    for chunk_size in [7 << 20, 8 << 20, 40 << 20] {
        let mut array = ChunkedArray::new(chunk_size).unwrap();
        array.extend_from_slice(&[(); 200 << 20]);
        let expected = [(); 200 << 20].chunks(chunk_size).map(<[()]>::len);
        assert!(array.chunks().map(<[()]>::len).eq(expected));
    }
    let mut array = ChunkedArray::new(7 << 20).unwrap();
    for number in 0..18u8 {
        array.extend_from_slice(&vec![number; 7 << 20]);
    }
    assert!(array.chunks().map(|chunk| chunk[0]).eq(0..18));
}

#[test]
#[should_panic(expected = "the len is 1 but the index is 1")]
fn indexing_stops_at_the_last_element() {
    let mut array = ChunkedArray::new(3).unwrap();
    array.push(0);
    array.set_slot(0, 1, 5).unwrap();
    array[1] += 1;
}
