benchmarks:
  resnet18:
    setup: |
      from torch import nn

      def convolution(inputs, outputs, size, stride):
          layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
          return [layer, nn.BatchNorm2d(outputs)]

      class Block(nn.Module):
          def __init__(self, inputs, outputs):
              super().__init__()
              stride = outputs // inputs
              first = convolution(inputs, outputs, 3, stride)
              self.body = nn.Sequential(*first, nn.ReLU(), *convolution(outputs, outputs, 3, 1))
              self.skip = nn.Sequential(*convolution(inputs, outputs, 1, 2) if stride > 1 else [])

          def forward(self, x):
              return torch.relu(self.body(x) + self.skip(x))

      widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
      model = nn.Sequential(
          *convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1),
          *map(Block, widths, widths[1:]),
          nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000),
      ).eval()
      assert sum(p.numel() for p in model.parameters()) == 11_689_512
      x = torch.randn(1, 3, 224, 224)
    context: torch.inference_mode()
    stmt: model(x)
  transformer_layer:
    setup: |
      model = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True).eval()
      x = torch.randn(1, 64, 512)
    context: torch.inference_mode()
    stmt: model(x)
