from architectures import ARCHITECTURES
from models.compiled import compiled
from models.test_architectures import assert_near, gradients_of


def test_a_compiled_llama_has_the_cpus_gradients(fresh_compiler):
    task = ARCHITECTURES["llama"]("tiny")
    assert_near(gradients_of(compiled(task, fullgraph=True)), gradients_of(task), 1e-5)
