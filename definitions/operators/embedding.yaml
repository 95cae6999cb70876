# Table look-ups, and their dense and sparse gradients.
setup: from torch import nn
benchmarks:
  embedding_table: &table
    params: {rows: [10, 1000], tokens: [8, 64]}
    setup: module = nn.Embedding(rows, 64); index = torch.randint(rows, [tokens])
    stmt: module(index)
    aliases: "embedding_num_embeddings{rows}_embedding_dim64_input_size{tokens}_cpu"
    tags: &tags [embedding, short]
  embedding_table_grad:
    <<: *table
    params: {rows: [10, 1000], tokens: [64]}
    backward: true
    aliases: "embedding_num_embeddings{rows}_embedding_dim64_input_size{tokens}_cpu_BACKWARD"
  embedding_bag: &bag
    params:
      - {rows: 10, tokens: 8, sparse: true}
      - {rows: 1000, tokens: 64, sparse: true}
      - {rows: 1000, tokens: 64, sparse: false}
    setup: |
      module = nn.EmbeddingBag(rows, 64, mode="sum", sparse=sparse, include_last_offset=True)
      index = torch.randint(rows, [tokens]); offsets = torch.tensor([0, tokens])
    stmt: module(index, offsets)
    aliases: "embeddingbag_embeddingbags{rows}_dim64_modesum_input_size{tokens}_offset0\
      _sparse{sparse}_include_last_offsetTrue_cpu"
    tags: *tags
  embedding_bag_grad:
    # Sparse gradients would pile up, so each call starts without one.
    <<: *bag
    before_each: module.zero_grad()
    backward: true
    aliases: "embeddingbag_embeddingbags{rows}_dim64_modesum_input_size{tokens}_offset0\
      _sparse{sparse}_include_last_offsetTrue_cpu_BACKWARD"
