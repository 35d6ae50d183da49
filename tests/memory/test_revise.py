"""What closing a fact tells its writer."""


def test_retracting_a_fact_names_the_equal_rival_that_takes_its_place(repo):
    rabbit = repo.signed("assert", "repo:shop", "broker", "rabbit", "-o", "json").json["fact_id"]
    repo.signed("contradict", "repo:shop", "broker", "kafka")

    said = repo.signed("retract", rabbit).out

    assert 'stands: [trusted] repo:shop broker = "kafka"' in said
    assert '"kafka"' in repo("context").out
