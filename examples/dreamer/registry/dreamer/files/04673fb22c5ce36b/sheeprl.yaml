# What differs from sheeprl's own dreamer_v3_XS: vector observations, and a size that one core trains in minutes.
algo:
  cnn_keys: {encoder: [], decoder: []}
  mlp_keys: {encoder: [state]}
  dense_units: 128
  mlp_layers: 2
  world_model:
    stochastic_size: 8
    discrete_size: 16
    recurrent_model: {recurrent_state_size: 128}
    transition_model: {hidden_size: 128}
    representation_model: {hidden_size: 128}
    reward_model: {dense_units: 16}
    discount_model: {dense_units: 16}
