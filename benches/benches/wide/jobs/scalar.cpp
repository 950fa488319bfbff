// The vertices of scalar.S.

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
