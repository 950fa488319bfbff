// The vertices of the benchmark's own assembly.

class Crc32 : public Vertex {
  Input<Vector<unsigned char>> in;
  Input<Vector<unsigned, ONE_PTR>> table;
  Output<unsigned> out;
};

class KeepAbove : public Vertex {
  Input<Vector<float>> in;
  InOut<Vector<float, ONE_PTR>> out;
  Output<unsigned> count;
  float threshold;
};

class HashKeys : public MultiVertex {
  Input<Vector<unsigned>> in;
  Output<Vector<unsigned, ONE_PTR>> out;
  unsigned seed;
};

class LowerBound : public MultiVertex {
  Input<Vector<int>> in;
  Input<Vector<int>> sorted;
  Output<Vector<unsigned, ONE_PTR>> out;
};

class Smooth : public Vertex {
  Input<Vector<int>> in;
  Output<Vector<int, ONE_PTR>> out;
  Output<int> peak;
  unsigned shift;
};

class LocalAlignment : public MultiVertex {
  Input<Vector<unsigned char>> query;
  Input<Vector<unsigned char, ONE_PTR>> targets;
  Input<Vector<int, ONE_PTR>> table;
  Output<Vector<int, ONE_PTR>> rows;
  Output<Vector<int, ONE_PTR>> scores;
  unsigned targetLength;
  int gap;
};

class SampleDistinct : public MultiVertex {
  Output<Vector<unsigned, ONE_PTR>> picks;
  Output<Vector<unsigned, ONE_PTR>> sets;
  unsigned count;
  unsigned words;
  unsigned bound;
};

class SoftmaxHalf : public MultiVertex {
  Input<Vector<half, ONE_PTR, 8>> in;
  Output<Vector<half, ONE_PTR, 8>> out;
  unsigned rows;
  unsigned width;
};

class SoftmaxFloat : public MultiVertex {
  Input<Vector<float, ONE_PTR, 8>> in;
  Output<Vector<float, ONE_PTR, 8>> out;
  unsigned rows;
  unsigned width;
};

class MergeAttention : public MultiVertex {
  Input<Vector<float, ONE_PTR, 8>> in;
  Output<Vector<float, ONE_PTR, 8>> out;
  unsigned rows;
  unsigned width;
  Input<Vector<float, ONE_PTR, 8>> other;
  Input<Vector<float, ONE_PTR>> maxima;
  Input<Vector<float, ONE_PTR>> otherMaxima;
  Input<Vector<float, ONE_PTR>> sums;
  Input<Vector<float, ONE_PTR>> otherSums;
};

class LayerNorm : public MultiVertex {
  Input<Vector<half, ONE_PTR, 8>> in;
  Output<Vector<half, ONE_PTR, 8>> out;
  unsigned rows;
  unsigned width;
  Input<Vector<half, ONE_PTR, 8>> gains;
  Input<Vector<half, ONE_PTR, 8>> biases;
  float inverseWidth;
  float epsilon;
};

class JoinPanels : public MultiVertex {
  Input<Vector<half, ONE_PTR, 8>> in;
  Output<Vector<half, ONE_PTR, 8>> out;
  unsigned rowsPerWorker;
  unsigned panels;
};

class SumArrays : public MultiVertex {
  Vector<Input<Vector<float, ONE_PTR, 8>>> in;
  Output<Vector<float, SPAN, 8>> out;
};
