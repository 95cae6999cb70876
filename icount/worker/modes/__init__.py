"""Runs a statement as TorchScript, through torch.compile, backwards or as C++."""
