use crate::CliFixture;

#[test]
fn trace_matches_the_textbook_network() {
    let fixture = CliFixture::new();
    let (stdout, _) =
        fixture.run_command("trace --keys 6,7,16,3,14,1,2,15,10,9,12,13,4,5,8,11 --out figures");
    assert!(stdout.lines().eq(include_str!("../fixtures/bitonic_trace_16.csv").lines()), "{stdout}");
    assert!(fixture.read_file("figures/trace.svg").contains("<svg"));
}

#[test]
fn trace_pads_keys_and_orders_large_integers_exactly() {
    let fixture = CliFixture::new();
    let (stdout, _) =
        fixture.run_command("trace --keys -1.5,18446744073709551615,18446744073709551614 --out three.png");
    assert_eq!(stdout.lines().last(), Some("4,1,-1.5 18446744073709551614 18446744073709551615 _"));
    assert!(fixture.get_path("three.png").exists());
    fixture.assert_fails("trace --keys 1,two", &["`two`"]);
}
