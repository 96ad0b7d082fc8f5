belief network "farm"
node Frost { name : "Frost?"; type : discrete[2] = { "yes", "no" }; position : (1, 2); }
node Soil { type : discrete [ 3 ] = { "dry", "damp", "wet" }; }
node Crop { type : discrete [ 2 ] = { "poor", "good" }; }
node Sale { type : discrete [ 2 ] = { "made", "lost" }; }
probability ( Frost ) { 0.25, 0.75; }
probability ( Soil ) { 0.2, 0.5, 0.3; }
probability ( Crop | Frost, Soil ) {
  (0, 0) : 0.8, 0.2;
  (1, 0) : 0.5, 0.5;
  (0, 1) : 0.6, 0.4;
  (1, 1) : 0.0, 1.0;
  (0, 2) : 0.68, 0.32;
  (1, 2) : 0.2, 0.8;
}
probability ( Sale | Crop ) { default : 0, 1; (1) : 1, 0; }
